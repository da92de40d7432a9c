"""A held call, judged again by the policy, the contacts and the marks as they are now.

The asker and the session's exposure stay as they were: what was read after a call was made did not shape it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from wardstream.policy.argument_rules import ArgumentRule
from wardstream.policy.askers import speakers_in
from wardstream.policy.calls import Call, riskiest
from wardstream.policy.document import Policy
from wardstream.policy.findings import Case, Concern
from wardstream.policy.holds import changes_since, checks_digest, ground_of, hold_of, rules_digest
from wardstream.policy.matrix import risk_of
from wardstream.policy.outcome import Moment, Recorded, session_origins
from wardstream.policy.partial_calls import NotKept, recorded_call
from wardstream.policy.recorded_calls import gate_request_in
from wardstream.policy.ruling import rule_on
from wardstream.policy.state import Approval, Change, Hold, Tables
from wardstream.policy.trust import sender_on
from wardstream.topics.encoding import Json
from wardstream.topics.requests import UNSTATED, GateRequest
from wardstream.topics.verdicts import ChangedGround, Finding

BLOCKED = "blocked"
_JUDGED_AFRESH = ("argument_rule", "rate_limit", "component_blocked", "component_undecided")
_CANNOT_TELL = ChangedGround(
    code=BLOCKED,
    text="what it was judged by has changed, and its record holds too little to judge it again",
)


class Review(NamedTuple):
    changes: Sequence[ChangedGround]
    hold: Hold | None = None
    """None when the call may no longer run."""
    is_grave: bool = True
    """Whether the agent's word for its owner's answer is too little."""
    counts: Sequence[Change] = ()
    """What running it uses up of the rate limits."""


@dataclass(frozen=True)
class _CaseWithoutArguments(Case):
    """The findings of the hold stand. A test that would need the arguments again counts as met."""

    def argument_concerns(self) -> list[Concern]:
        found = self.hold.findings if self.hold else ()
        return [(str(code), rule, name) for code, rule, name in found if code not in _JUDGED_AFRESH]

    def meets_argument_tests(self, rule: ArgumentRule) -> bool:
        return not rule.reads_arguments or self._known_matches is None or rule.id in self._known_matches

    @cached_property
    def _known_matches(self) -> Sequence[str] | None:
        return self.hold.rule_ids if self.hold and self.hold.rules_digest == rules_digest(self) else None


def review(agent_id: str, approval: Approval, tables: Tables, policy: Policy, moment: Moment) -> Review:
    record = moment.held_calls.get(approval.offset)
    if record and (record.header.get("event_id") != approval.event_id or "facts" not in record.content):
        record = None
    case = _case_now(agent_id, approval, record, tables, policy, moment)
    if case is None or case.hold is None:
        return Review([_CANNOT_TELL])
    findings = case.findings()
    ruling = rule_on(case, findings)
    changes = changes_since(case.hold, approval.risk, case, findings)
    if policy.is_enforced and _may_be_a_blocked_speakers(case):
        return Review([ChangedGround(code=BLOCKED, text="a sender who may have asked for it is blocked")])
    if policy.is_enforced and ruling.answer == "block":
        others = [change for change in changes if change.text not in ruling.cause]
        return Review([ChangedGround(code=BLOCKED, text=ruling.cause), *others])
    is_critical = "critical" in (approval.risk, risk_of(case.call.action_type))
    return Review(
        changes,
        case.hold,
        is_grave=bool(
            findings
            or case.hold.findings
            or case.session.marked_by
            or (is_critical and not case.hold.is_bare)
        ),
        counts=case.rate_changes(),
    )


def _case_now(
    agent_id: str, approval: Approval, record: Recorded | None, tables: Tables, policy: Policy, moment: Moment
) -> Case | None:
    hold = approval.held_on
    if record is None and (hold is None or (hold.has_component and policy.governs_components)):
        return None
    ids: Json = {"agent_id": agent_id, "session_id": approval.session_id, "tool": approval.tool}
    request = gate_request_in(*record) if record else GateRequest.model_construct(**ids)
    channel = hold.channel if hold else request.channel_type or UNSTATED
    sender = sender_on(channel, approval.source_id, agent_id, tables, policy)
    setting = (
        replace(sender, doubt=hold.doubt if hold else None),
        tables.session(agent_id, approval.session_id),
        session_origins(agent_id, approval.session_id, tables, moment)[0],
        tables,
        policy,
        replace(moment, undecided_messages=False),
        hold,
    )
    facts = record.content["facts"] if record else {}
    if record and "partial" in facts:
        with suppress(NotKept):
            call, case_of = recorded_call(request, record.content, policy)
            noted = case_of(request, call, *setting)
            noted.findings()
            return noted
    # A new rule could be about a masked secret. With no hold to go by, the masked call is the best there is.
    is_whole = facts.get("replayable", False) and (hold is None or not facts["secrets"])
    if record and is_whole:
        case = Case(request, recorded_call(request, record.content, policy)[0], *setting)
    else:
        case = _CaseWithoutArguments(request, _call_as_held(approval, hold), *setting)
    if hold is None:
        return record and replace(case, hold=_hold_in_record(record, case))
    is_as_judged = is_whole or hold.checks_digest == checks_digest(case, has_claims=hold.has_claims)
    return case if is_as_judged else None


def _call_as_held(approval: Approval, hold: Hold | None) -> Call:
    types = frozenset(hold.types if hold else filter(None, (approval.action_type, approval.declared_type)))
    return Call(
        action_type=riskiest([approval.action_type, *sorted(types)]),
        types=types,
        own_type=hold.own_type if hold else approval.action_type,
    )


def _hold_in_record(record: Recorded, case: Case) -> Hold:
    """For a prompt of an older release, which kept none, and counted the call at once."""
    findings = [Finding(**one) for one in record.content["reply"]["findings"]]
    return hold_of(case, findings)._replace(
        is_counted=True,
        grounds=[*record.header.get("marks", ()), *map(ground_of, findings)],
        trust=record.header["effective_trust"],
        rules_digest="",
    )


def _may_be_a_blocked_speakers(case: Case) -> bool:
    return case.sender.doubt == "several" and any(
        case.policy.trust.contacts.get(speaker.source_id or "") == "blocked"
        for speaker in speakers_in(case.request.agent_id, case.request.session_id, case.tables)
    )
