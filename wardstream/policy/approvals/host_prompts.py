"""Prompts that a host puts to its own user. Only the call's result shows here that the user said yes."""

from typing import NamedTuple

from wardstream.policy.checks.context import CallContext
from wardstream.policy.checks.rates import Rates
from wardstream.policy.document import Policy
from wardstream.policy.knowledge.usage import call_added
from wardstream.policy.state.knowledge import History
from wardstream.policy.state.rows import Session
from wardstream.policy.state.tables import Change, Tables, merge_into
from wardstream.topics.encoding import Json
from wardstream.topics.limits import HOST_PROMPTS_KEPT
from wardstream.topics.requests import ClassifyRequest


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


def usage_at_host(context: CallContext, *, is_asked: bool) -> list[Change]:
    """What its result will need to count the call. An id that is used again inherits nothing."""
    request = context.request
    usage: Json = {}
    limits = [rule.rate_limit for rule in context.matching_rules if rule.rate_limit] if is_asked else []
    if any(limit.sum or limit.per == "sender" for limit in limits):
        usage |= {"sender": context.rates.sender, "amounts": context.usage.amounts}
    if is_asked and (call := context.as_earlier_call):
        usage["call"] = call
    noted = context.tables.histories.get((request.agent_id, request.session_id), History()).at_host
    if request.call_id is None or not (usage or request.call_id in noted):
        return []
    return merge_into("histories", request.session_id, {"at_host": {request.call_id: usage}})


def counted_at_host(
    result: ClassifyRequest, tables: Tables, policy: Policy, now_us: int, *, is_failure: bool
) -> list[Change]:
    """A result that reads as a failure may be a refusal, or a booking's new status. So it leaves both possible."""
    key = (result.agent_id, result.session_id)
    if (approved := host_approval(tables.session(*key), result.call_id)) is None:
        return []
    usage = tables.histories.get(key, History()).at_host.get(result.call_id or "", {})
    rates = Rates(*key, tables, now_us, usage.get("sender"), usage.get("amounts", {}))
    limited = (rule for rule in policy.rules if rule.id in approved.rule_ids)
    changes = list(rates.count_call(limited)) if "amounts" in usage or not is_failure else []
    if "call" in usage:
        changes += call_added(result.session_id, usage["call"] | ({"args": None} if is_failure else {}))
    return changes + merge_into("histories", result.session_id, usage and {"at_host": {result.call_id: {}}})


def _asking(session: Session, asked: dict[str, str]) -> Session:
    limits = {call_id: rule_ids for call_id, rule_ids in session.limits_at_host.items() if call_id in asked}
    return session._replace(asked_at_host=asked, limits_at_host=limits)
