"""A held call, judged again by the policy, the contacts and the marks as they are now.

The asker and the session's exposure stay as they were: what was read after a call was made did not shape it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from wardstream.policy.actions.calls import Call, riskiest
from wardstream.policy.actions.matrix import risk_of
from wardstream.policy.actions.partial_calls import lacks_caller, recorded_call
from wardstream.policy.actions.recorded_calls import NotKept, gate_request_in
from wardstream.policy.actions.ruling import rule_on
from wardstream.policy.actions.scripts import with_scripts
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.approvals.holds import changes_since, checks_digest, ground_of, hold_of, rules_digest
from wardstream.policy.checks.context import CallContext
from wardstream.policy.checks.table import findings_on
from wardstream.policy.document import Policy
from wardstream.policy.inference.registered import settings_of
from wardstream.policy.knowledge.usage import Usage
from wardstream.policy.once import once
from wardstream.policy.outcome import Recorded, RuntimeInputs, session_origins
from wardstream.policy.rules.argument_rules import ArgumentRule
from wardstream.policy.senders.askers import speakers_in
from wardstream.policy.senders.customers import origins_for
from wardstream.policy.senders.trust import override_of, sender_on
from wardstream.policy.state.rows import Approval, Hold
from wardstream.policy.state.tables import Change, Tables
from wardstream.topics.body import BASIS
from wardstream.topics.encoding import Json
from wardstream.topics.requests import UNSTATED, GateRequest
from wardstream.topics.verdicts import ChangedGround, Finding

BLOCKED = "blocked"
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


class _ContextWithoutArguments(CallContext):
    """The findings of the hold stand. A test that would need the arguments again counts as met."""

    has_arguments = False

    def meets_argument_tests(self, rule: ArgumentRule) -> bool:
        return not rule.reads_arguments or self._known_matches is None or rule.id in self._known_matches

    @once
    def usage(self) -> Usage:
        return Usage(**self.hold.usage) if self.hold else Usage()

    @once
    def _known_matches(self) -> Sequence[str] | None:
        return self.hold.rule_ids if self.hold and self.hold.rules_digest == rules_digest(self) else None


def review(
    agent_id: str, approval: Approval, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Review:
    record = runtime.held_calls.get(approval.offset)
    if record and (record.header.get("event_id") != approval.event_id or BASIS not in record.content):
        record = None
    context = _context_now(agent_id, approval, record, tables, policy, runtime)
    if context is None or context.hold is None:
        return Review([_CANNOT_TELL])
    hold = context.hold
    context = with_scripts(context)
    findings = findings_on(context)
    ruling = rule_on(context, findings)
    changes = changes_since(hold, approval.risk, context, findings)
    if policy.is_enforced and _may_be_a_blocked_speakers(context):
        return Review([ChangedGround(code=BLOCKED, text="a sender who may have asked for it is blocked")])
    if context.is_enforced(findings) and ruling.answer == "block":
        others = [change for change in changes if change.text not in ruling.cause]
        return Review([ChangedGround(code=BLOCKED, text=ruling.cause), *others])
    is_critical = "critical" in (approval.risk, risk_of(context.call.action_type))
    return Review(
        changes,
        hold,
        is_grave=bool(
            findings or hold.findings or context.session.marked_by or (is_critical and not hold.is_bare)
        ),
        counts=context.count_changes(),
    )


def _context_now(
    agent_id: str,
    approval: Approval,
    record: Recorded | None,
    tables: Tables,
    policy: Policy,
    runtime: RuntimeInputs,
) -> CallContext | None:
    hold = approval.held_on
    if record is None and (hold is None or (hold.has_component and policy.governs_components)):
        return None
    ids: Json = {"agent_id": agent_id, "session_id": approval.session_id, "tool": approval.tool}
    request = gate_request_in(*record) if record else GateRequest.model_construct(**ids)
    channel = hold.channel if hold else request.channel_type or UNSTATED
    sender = sender_on(channel, approval.source_id, agent_id, tables, policy)
    session = tables.session(agent_id, approval.session_id)
    sender = replace(sender, doubt=hold.doubt if hold else None)
    circumstances = (
        sender,
        session,
        origins_for(sender, session, session_origins(agent_id, approval.session_id, tables, runtime)[0]),
        tables,
        policy,
        replace(runtime, undecided_messages=False),
        hold,
    )
    basis = record.content[BASIS] if record else {}
    if record and "partial" in basis:
        with suppress(NotKept):
            call, context_of = recorded_call(request, record.content, tables, policy, runtime.examine)
            noted = context_of(request, call, *circumstances)
            findings_on(noted)  # It raises if a check needs more than the notes hold.
            return noted
    # A new rule could be about a masked secret. With no hold to go by, the masked call is the best there is.
    is_whole = basis.get("replayable", False) and (hold is None or not basis["secrets"])
    is_whole = is_whole and not lacks_caller(request, basis, policy)
    if record and is_whole:
        context = CallContext(
            request,
            recorded_call(request, record.content, tables, policy, runtime.examine)[0],
            *circumstances,
        )
    else:
        held = _call_as_held(approval, hold, settings_of(request, tables, policy, runtime.footprint))
        context = _ContextWithoutArguments(
            request, replace(held, digest=basis.get("call_digest")), *circumstances
        )
    if hold is None:
        return record and replace(context, hold=_hold_in_record(record, context))
    is_as_judged = is_whole or hold.checks_digest == checks_digest(context, has_claims=hold.has_claims)
    return context if is_as_judged else None


def _call_as_held(approval: Approval, hold: Hold | None, settings: CallSettings) -> Call:
    types = frozenset(hold.types if hold else filter(None, (approval.action_type, approval.declared_type)))
    return Call(
        settings=settings,
        action_type=riskiest([approval.action_type, *sorted(types)]),
        types=types,
        own_type=hold.own_type if hold else approval.action_type,
    )


def _hold_in_record(record: Recorded, context: CallContext) -> Hold:
    """For a prompt of an older release, which kept none, and counted the call at once."""
    findings = [Finding(**one) for one in record.content["reply"]["findings"]]
    return hold_of(context, findings)._replace(
        is_counted=True,
        grounds=[*record.header.get("marks", ()), *map(ground_of, findings)],
        trust=record.header["effective_trust"],
        rules_digest="",
    )


def _may_be_a_blocked_speakers(context: CallContext) -> bool:
    agent_id = context.request.agent_id
    return context.sender.doubt == "several" and any(
        override_of(speaker.source_id or "", agent_id, context.tables, context.policy) == "blocked"
        for speaker in speakers_in(agent_id, context.request.session_id, context.tables)
    )
