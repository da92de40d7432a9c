"""Rules that turn an answer into an allow: the operator's static ones, and those learned from a confirm."""

from typing import Literal, NamedTuple

from wardstream.policy.actions.matrix import risk_of
from wardstream.policy.document import EVERY_SENDER, Policy
from wardstream.policy.state.rows import LearnedRule
from wardstream.policy.state.tables import Tables
from wardstream.topics.encoding import to_json
from wardstream.topics.verdicts import Recommendation


class RuleMatch(NamedTuple):
    rule_id: str
    source: Literal["db", "config"]


class RuleScope(NamedTuple):
    """What a learned rule is bound to."""

    action_type: str
    tool: str | None
    check: str | None
    """The shell or path check that held the call, so that allowing a forced push allows no download."""
    source_id: str | None
    is_identified: bool = True
    """If not, only the rules for every sender apply."""

    def key(self, destination: str | None, *, every_sender: bool) -> str:
        # The scope is a flag and not a reserved name, since a sender can call itself "global".
        sender = None if every_sender else self.source_id
        return to_json([self.action_type, self.tool, self.check, destination, every_sender, sender]).decode()

    def learned_rule(
        self, agent_id: str, tables: Tables, destination: str | None = None
    ) -> LearnedRule | None:
        if not tables.rules:
            return None
        for every_sender in (False, True) if self.is_identified else (True,):
            if rule := tables.rules.get((agent_id, self.key(destination, every_sender=every_sender))):
                return rule
        return None


def matching_rule(
    answer: Recommendation,
    scope: RuleScope,
    own_type: str | None,
    agent_id: str,
    tables: Tables,
    policy: Policy,
) -> RuleMatch | None:
    """`own_type` is what the tool is, whatever the agent declares."""
    if answer != "block" and (learned := scope.learned_rule(agent_id, tables)):
        return RuleMatch(learned.rule_id, "db")
    covered = {
        rule.action_type: index
        for index, rule in enumerate(policy.action_gating.static_rules)
        if rule.source_scope == EVERY_SENDER or (scope.is_identified and rule.source_scope == scope.source_id)
    }
    # Declaring a riskier type, for which there happens to be a rule, must not get another act allowed.
    if scope.action_type in covered and (
        own_type is None or own_type in covered or risk_of(own_type) == "low"
    ):
        return RuleMatch(f"static_rules[{covered[scope.action_type]}]", "config")
    return None
