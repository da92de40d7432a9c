"""How a prompt ends: by one answer, by the agent giving up, or by running out of time."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from wardstream.errors import Refusal
from wardstream.policy.actions.matrix import MATRIX, normalise_name
from wardstream.policy.approvals.holds import not_among
from wardstream.policy.approvals.review import review
from wardstream.policy.document import GatingPolicy, Policy
from wardstream.policy.outcome import Outcome, RuntimeInputs, marks_of
from wardstream.policy.receivers.trusting import TRUST_EFFECT, Trusted, now_trusted, trust
from wardstream.policy.rules.allowlist import RuleScope
from wardstream.policy.secrets import mask
from wardstream.policy.senders.ids import normalise_sender
from wardstream.policy.state.rows import Approval, LearnedRule, Session
from wardstream.policy.state.tables import Change, Tables, put
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.fields import UserDecision, is_for_approvers
from wardstream.topics.names import Topic
from wardstream.topics.requests import ConfirmRequest
from wardstream.topics.verdicts import Answer, ChangedGround, ConfirmAnswer

ABANDONED = "approval_abandoned"

_RECORDED_AS = {"approved": "allow", "denied": "deny", "expired": "deny", "pending": "prompt_user"}


class _Settlement(NamedTuple):
    approval: Approval
    """As it is after the answer."""
    changed_grounds: Sequence[ChangedGround] = ()
    reason: str | None = None
    """Why an approval did not let the call through."""
    counts: Sequence[Change] = ()


def decide_confirm(
    request: ConfirmRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    approval_id, approval = _prompt_meant(request, tables, runtime)
    session = tables.session(request.agent_id, request.session_id)
    is_relayed = event.topic != Topic.CONTROL
    decision = cast(UserDecision, request.decision)
    if is_relayed and is_for_approvers(decision):
        raise Refusal("relay_refused", "an agent may not trust a receiver; that needs an approver's token")
    reason = _reason_kept(request, policy, is_relayed=is_relayed)
    if decision == "deny":
        settled = _Settlement(approval._replace(status="denied", hold=None, denial_reason=reason))
    elif decision == "withdraw":
        settled = _Settlement(approval.expired(), reason="approval_withdrawn")
    else:
        settled = _approve(request, approval, tables, policy, runtime, is_relayed=is_relayed)
    status = settled.approval.status

    guard_reason = None
    rules: dict[str, LearnedRule] = {}
    if decision.startswith("always") and status == "approved":
        may_learn, guard_reason = _guard(session, policy.action_gating)
        every_sender = decision == "always_allow_global"
        if may_learn and not settled.changed_grounds and _is_learnable(approval, every_sender):
            rules = _rules_learned(request.agent_id, approval, every_sender, tables, runtime)
    if decision.startswith("always") and not rules:
        decision = "approve"
    rule = next(iter(rules.values()), None)

    trusted = Trusted()
    if decision == "trust_receiver":
        if status == "approved" and session.marked_by:
            guard_reason = _mark_in(session)
        elif status == "approved" and not settled.changed_grounds:
            trusted = trust(approval.candidates, request.session_id, event, tables, runtime)
        decision = decision if trusted.receivers else "approve"

    answer = ConfirmAnswer(
        decision="allow" if status == "approved" else "deny",
        user_decision=decision,
        approval_id=approval_id,
        allowlist_created=rule is not None,
        allowlist_rule_id=rule.rule_id if rule else None,
        guard_applied=guard_reason is not None,
        guard_reason=guard_reason,
        changes=list(settled.changed_grounds),
        is_still_pending=status == "pending",
        receiver_ids=trusted.ids,
        explanation=_explain(request.decision, decision, settled, trusted, guard_reason),
    )
    answered_by = "relayed_by_agent" if is_relayed else "answered_by_approver"
    after = settled.approval
    if status != "pending":
        after = after._replace(
            candidates=[],
            answer=decision,
            answered_by=event.principal,
            answered_us=runtime.now_us,
            is_relayed=is_relayed,
        )
    return Outcome(
        answer,
        Header(
            kind="action_confirm",
            session_id=request.session_id,
            related={
                "approval_id": approval_id,
                "event_id": approval.event_id,
                "rule_id": trusted.ids[0] if trusted.receivers else answer.allowlist_rule_id,
            },
            tool=approval.tool,
            decision=_RECORDED_AS[status],
            reasons=list(filter(None, (answered_by, guard_reason, settled.reason))),
            effects=["allowlist_creation"] if rule else [TRUST_EFFECT] if trusted.changes else [],
            marks=marks_of(session),
            risk=approval.risk,
        ),
        Content(
            source_id=approval.source_id,
            action_type=approval.action_type,
            approver=None if is_relayed else event.principal,
            description=reason,
            basis={"decision": request.decision, "seen": request.seen},
        ),
        changes=[
            put(approval_id, after),
            *trusted.changes,
            *settled.counts,
            *(put(key, rule) for key, rule in rules.items()),
        ],
    )


def prompts_meant(request: ConfirmRequest, tables: Tables) -> list[tuple[str, Approval]]:
    """The pending prompts that an answer fits, oldest first."""
    if request.approval_id is not None:
        approval = tables.approvals.get((request.agent_id, request.approval_id))
        return [(request.approval_id, approval)] if approval and approval.status == "pending" else []
    action_type = normalise_name(request.action_type or "")
    source_id = request.source_id and normalise_sender(request.source_id)
    return [
        (approval_id, approval)
        for approval_id, approval in tables.pending_in(request.agent_id, request.session_id).items()
        if action_type in (approval.action_type, approval.declared_type)
        and (approval.source_id == source_id or (source_id is None and approval.is_asker_presumed))
    ]


def _reason_kept(request: ConfirmRequest, policy: Policy, *, is_relayed: bool) -> str | None:
    """An approver's words are no agent's input, so they are kept whatever `log_raw_input` says."""
    if is_relayed and not policy.audit.log_raw_input:
        return None
    reason = (request.reason or "").strip()
    return mask(reason) if reason else None


def _approve(
    request: ConfirmRequest,
    approval: Approval,
    tables: Tables,
    policy: Policy,
    runtime: RuntimeInputs,
    *,
    is_relayed: bool,
) -> _Settlement:
    gating = policy.action_gating
    now = review(request.agent_id, approval, tables, policy, runtime)
    if now.hold is None:
        return _Settlement(approval._replace(status="denied", hold=None), now.changes, "blocked_since_held")
    # An injected model must not approve itself.
    if is_relayed and (gating.relay == "never" or (gating.relay == "limited" and now.is_grave)):
        raise Refusal("relay_refused", "an agent may not approve this prompt; it needs an approver's token")
    hold = now.hold._replace(shown=[change.code for change in now.changes])
    if not_among(now.changes, now.hold.shown if request.seen is None else request.seen):
        return _Settlement(approval._replace(hold=hold._asdict()), now.changes, "changed_since_held")
    approved = approval._replace(
        status="approved",
        hold=hold._replace(is_counted=True)._asdict() if approval.call_key else None,
        resumable_until_us=runtime.now_us + round(gating.approval_ttl_seconds * 1e6),
    )
    return _Settlement(approved, now.changes, counts=now.counts)


def _is_learnable(approval: Approval, every_sender: bool) -> bool:
    # A finding holds a call whatever the allowlist says, unless it is a destination that can be learned.
    has_a_rule = bool(approval.destinations) or not approval.finding_codes
    return has_a_rule and (every_sender or approval.is_asker_identified)


def _rules_learned(
    agent_id: str, approval: Approval, every_sender: bool, tables: Tables, runtime: RuntimeInputs
) -> dict[str, LearnedRule]:
    """A rule for each destination that held the call or, if none did, one for the action."""
    scope = RuleScope(approval.action_type, approval.tool, approval.check, approval.source_id)
    destinations: list[tuple[str | None, str | None]] = [
        (destination, label or "(not kept)") for destination, label in approval.destinations.items()
    ]
    rules = {}
    for number, (destination, label) in enumerate(destinations or [(None, None)]):
        key = scope.key(destination, every_sender=every_sender)
        rules[key] = tables.rules.get((agent_id, key)) or LearnedRule(
            rule_id=f"rule-{runtime.unique}" + (f"-{number}" if number else ""),
            action_type=approval.action_type,
            tool=approval.tool,
            check=approval.check,
            destination=label,
            source_id=None if every_sender else approval.source_id,
            every_sender=every_sender,
            created_us=runtime.now_us,
        )
    return rules


def decide_expiry(agent_id: str, approval_id: str, tables: Tables, *, is_abandoned: bool = False) -> Outcome:
    approval = tables.approvals[agent_id, approval_id]
    cause = "The agent has fallen silent" if is_abandoned else "Nobody answered the prompt in time"
    return Outcome(
        Answer(explanation=f"{cause}, so the action is denied."),
        Header(
            kind="approval_expiry",
            session_id=approval.session_id,
            related={"approval_id": approval_id, "event_id": approval.event_id},
            tool=approval.tool,
            decision="deny",
            reasons=[ABANDONED if is_abandoned else "approval_expired"],
            marks=marks_of(tables.session(agent_id, approval.session_id)),
            risk=approval.risk,
        ),
        Content(source_id=approval.source_id, action_type=approval.action_type),
        changes=[put(approval_id, approval.expired()._replace(answer="withdraw" if is_abandoned else None))],
    )


def _prompt_meant(request: ConfirmRequest, tables: Tables, runtime: RuntimeInputs) -> tuple[str, Approval]:
    if request.approval_id is not None:
        approval = tables.approvals.get((request.agent_id, request.approval_id))
        if approval is None or approval.session_id != request.session_id:
            raise Refusal("no_pending_approval", "this agent's session has no prompt with that approval_id")
        if approval.status != "pending" or approval.expires_us <= runtime.now_us:
            status = "expired" if approval.status == "pending" else approval.status
            by = f", by {approval.answered_by}" if approval.answered_by and status != "expired" else ""
            raise Refusal("no_pending_approval", f"that prompt is already {status}{by}")
        return request.approval_id, approval

    matches = [one for one in prompts_meant(request, tables) if one[1].expires_us > runtime.now_us]
    if not matches:
        raise Refusal(
            "no_pending_approval", "the session has no pending prompt for that action type and sender"
        )
    spells_out_a_call = any(one.tool or (one.held_on and not one.held_on.is_bare) for _, one in matches)
    if spells_out_a_call and len({approval.request_digest for _, approval in matches}) > 1:
        raise Refusal("ambiguous_approval", "several different calls are waiting; give `approval_id`")
    return matches[-1]


def _guard(session: Session, gating: GatingPolicy) -> tuple[bool, str | None]:
    """Whether a rule may be learned, and the guard's reason if it stepped in."""
    if not (gating.guard_allowlist_on_flag and session.marked_by):
        return gating.allowlist_learning, None
    if not gating.allowlist_learning:
        return False, "allowlist_learning_disabled"
    return False, _mark_in(session)


def _mark_in(session: Session) -> str:
    return "elevated_scrutiny" if session.elevated_by else "content_source_mismatch"


def _explain(
    asked: str, granted: UserDecision, settled: _Settlement, trusted: Trusted, guard_reason: str | None
) -> str:
    changed = "; ".join(change.text for change in settled.changed_grounds)
    if settled.approval.status == "pending":
        return f"Not approved yet, as this has changed since the call was held: {changed}; answer again to decide."
    if granted == "withdraw":
        return "The agent no longer waits, so the prompt has expired."
    if settled.reason is not None:
        return f"Denied in spite of the approval, as the call is blocked by now: {changed}."
    if granted == "deny":
        return "Denied: do not take the action."
    if trusted.receivers:
        is_asked_anyway = MATRIX[settled.approval.risk]["high"] != "allow"
        caveat = ", though a call of this risk is still asked about" * is_asked_anyway
        return f"Approved, and {now_trusted(trusted)}{caveat}."
    if asked == "trust_receiver":
        why = "the call has changed since it was held" if changed else "the call has no receiver to trust"
        return f"Approved this once only: {'the session is marked' if guard_reason else why}."
    if granted != "approve":
        return "Approved, and a rule now allows such calls; `wardstream allowlist revoke` removes it."
    if asked != granted:
        return "Approved this once only: learning is off, the session is marked, or no rule could cover this finding."
    return "Approved this once."
