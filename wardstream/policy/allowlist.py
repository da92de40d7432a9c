"""Rules that turn an answer into an allow: the operator's static ones, and those learned from a confirm."""

from dataclasses import dataclass
from typing import Literal

from wardstream.policy.document import EVERY_SENDER, Policy
from wardstream.policy.state import Tables
from wardstream.topics.encoding import to_json
from wardstream.topics.verdicts import Recommendation


@dataclass(frozen=True, slots=True)
class RuleMatch:
    rule_id: str
    source: Literal["db", "config"]


def rule_key(action_type: str, tool: str | None, source_id: str | None, *, every_sender: bool) -> str:
    # The scope is a flag and not a reserved name, since a sender can call itself "global".
    return to_json([action_type, tool, every_sender, None if every_sender else source_id]).decode()


def matching_rule(
    answer: Recommendation,
    *,
    agent_id: str,
    action_type: str,
    tool: str | None,
    source_id: str | None,
    tables: Tables,
    policy: Policy,
) -> RuleMatch | None:
    if answer != "block" and tables.rules:
        for every_sender in (False, True):
            key = rule_key(action_type, tool, source_id, every_sender=every_sender)
            if learned := tables.rules.get((agent_id, key)):
                return RuleMatch(learned.rule_id, "db")
    for index, rule in enumerate(policy.action_gating.static_rules):
        if rule.action_type == action_type and rule.source_scope in (EVERY_SENDER, source_id):
            return RuleMatch(f"static_rules[{index}]", "config")
    return None
