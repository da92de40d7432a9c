"""Prompts that a host puts to its own user. Only the call's result shows here that the user said yes."""

from typing import NamedTuple

from wardstream.policy.checks.context import CallContext
from wardstream.policy.state.tables import Session

HOST_PROMPTS_KEPT = 32


class HostApproval(NamedTuple):
    vouched: str
    rule_ids: list[str]
    """The rate limits that the call counts against."""


def without_prompt(session: Session, call_id: str | None) -> Session:
    if call_id not in session.asked_at_host:
        return session
    asked = {name: vouched for name, vouched in session.asked_at_host.items() if name != call_id}
    return _asking(session, asked)


def with_prompt(session: Session, call_id: str, context: CallContext) -> Session:
    vouched = context.origins.digests(
        claim.approved_as for claim in context.call.claims if claim.role != "target"
    )
    if rule_ids := [rule.id for rule in context.matching_rules if rule.rate_limit is not None]:
        session = session._replace(limits_at_host={**session.limits_at_host, call_id: rule_ids})
    return _asking(session, dict([*session.asked_at_host.items(), (call_id, vouched)][-HOST_PROMPTS_KEPT:]))


def host_approval(session: Session, call_id: str | None) -> HostApproval | None:
    """What a result that is no failure brings about."""
    if call_id is None or call_id not in session.asked_at_host:
        return None
    return HostApproval(session.asked_at_host[call_id], list(session.limits_at_host.get(call_id, ())))


def _asking(session: Session, asked: dict[str, str]) -> Session:
    limits = {call_id: rule_ids for call_id, rule_ids in session.limits_at_host.items() if call_id in asked}
    return session._replace(asked_at_host=asked, limits_at_host=limits)
