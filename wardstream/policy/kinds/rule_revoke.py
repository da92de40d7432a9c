"""An operator removes a learned rule."""

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.state.tables import Tables, drop
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.requests import RevokeRuleRequest
from wardstream.topics.verdicts import Answer


def decide(
    request: RevokeRuleRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    for (agent_id, key), rule in tables.rules.items():
        if agent_id == request.agent_id and rule.rule_id == request.rule_id:
            return Outcome(
                Answer(explanation="The rule is revoked."),
                Header(kind="rule_revoke", related={"rule_id": rule.rule_id}, tool=rule.tool),
                Content(source_id=rule.source_id, action_type=rule.action_type),
                changes=[drop(key, rule)],
            )
    raise Refusal("not_found", "this agent has no learned rule with that id")


def redo(past: Past) -> Outcome:
    return past.decided_by(decide, past.request(RevokeRuleRequest, rule_id=past.header.related["rule_id"]))


RULES = Rules(decide, redo)
