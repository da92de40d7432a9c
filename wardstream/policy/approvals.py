"""How a prompt ends: by one answer, or by running out of time."""

from typing import cast

from wardstream.errors import Refusal
from wardstream.policy.allowlist import RuleScope
from wardstream.policy.document import GatingPolicy, Policy
from wardstream.policy.matrix import normalise_name
from wardstream.policy.outcome import Moment, Outcome, marks_of
from wardstream.policy.senders import normalise_sender
from wardstream.policy.state import Approval, LearnedRule, Session, Tables, add_origins, put
from wardstream.topics.events import Event
from wardstream.topics.names import Topic
from wardstream.topics.requests import ConfirmRequest, UserDecision
from wardstream.topics.verdicts import Answer, ConfirmAnswer


def decide_confirm(
    request: ConfirmRequest, event: Event, tables: Tables, policy: Policy, moment: Moment
) -> Outcome:
    approval_id, approval = _prompt_meant(request, tables, moment)
    session = tables.session(request.agent_id, request.session_id)
    is_relayed = event.topic != Topic.CONTROL
    decision = cast(UserDecision, request.decision)
    is_denied = decision == "deny"
    if is_relayed and not is_denied:
        _check_relay(approval, session, policy.action_gating)

    guard_reason = None
    if decision.startswith("always"):
        may_learn, guard_reason = _guard(session, policy.action_gating)
        # A finding holds a call whatever the allowlist says, unless it is a destination that can be learned.
        is_learnable = bool(approval.destinations) or not approval.finding_codes
        decision = decision if may_learn and is_learnable else "approve"

    changes = [put(approval_id, approval._replace(status="denied" if is_denied else "approved"))]
    if approval.vouches and not is_denied:
        changes += add_origins(request.session_id, {"vouched": approval.vouches})
    rules: dict[str, LearnedRule] = {}
    if decision.startswith("always"):
        rules = _rules_learned(request.agent_id, approval, decision == "always_allow_global", tables, moment)
    changes += [put(key, rule) for key, rule in rules.items()]
    rule = next(iter(rules.values()), None)

    answer = ConfirmAnswer(
        decision="deny" if is_denied else "allow",
        user_decision=decision,
        approval_id=approval_id,
        allowlist_created=rule is not None,
        allowlist_rule_id=rule.rule_id if rule else None,
        guard_applied=guard_reason is not None,
        guard_reason=guard_reason,
        explanation=_explain(request.decision, decision),
    )
    return Outcome(
        "action_confirm",
        answer,
        summary={
            "session_id": request.session_id,
            "related": {
                "approval_id": approval_id,
                "event_id": approval.event_id,
                "rule_id": answer.allowlist_rule_id,
            },
            "tool": approval.tool,
            "decision": answer.decision,
            "reasons": ["relayed_by_agent" if is_relayed else "answered_by_approver"]
            + ([guard_reason] if guard_reason else []),
            "effects": ["allowlist_creation"] if rule else [],
            "marks": marks_of(session),
            "risk": approval.risk,
        },
        details={
            "source_id": approval.source_id,
            "action_type": approval.action_type,
            "approver": None if is_relayed else event.principal,
            "facts": {"decision": request.decision},
        },
        changes=changes,
    )


def _rules_learned(
    agent_id: str, approval: Approval, every_sender: bool, tables: Tables, moment: Moment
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
            rule_id=f"rule-{moment.unique}" + (f"-{number}" if number else ""),
            action_type=approval.action_type,
            tool=approval.tool,
            check=approval.check,
            destination=label,
            source_id=None if every_sender else approval.source_id,
            every_sender=every_sender,
            created_us=moment.now_us,
        )
    return rules


def decide_expiry(agent_id: str, approval_id: str, tables: Tables) -> Outcome:
    approval = tables.approvals[agent_id, approval_id]
    return Outcome(
        "approval_expiry",
        Answer(explanation="Nobody answered the prompt in time, so the action is denied."),
        summary={
            "session_id": approval.session_id,
            "related": {"approval_id": approval_id, "event_id": approval.event_id},
            "tool": approval.tool,
            "decision": "deny",
            "reasons": ["approval_expired"],
            "marks": marks_of(tables.session(agent_id, approval.session_id)),
            "risk": approval.risk,
        },
        details={"source_id": approval.source_id, "action_type": approval.action_type},
        changes=[put(approval_id, approval._replace(status="expired"))],
    )


def _prompt_meant(request: ConfirmRequest, tables: Tables, moment: Moment) -> tuple[str, Approval]:
    if request.approval_id is not None:
        approval = tables.approvals.get((request.agent_id, request.approval_id))
        if approval is None or approval.session_id != request.session_id:
            raise Refusal("no_pending_approval", "this agent's session has no prompt with that approval_id")
        if approval.status != "pending" or approval.expires_us <= moment.now_us:
            status = "expired" if approval.status == "pending" else approval.status
            raise Refusal("no_pending_approval", f"that prompt is already {status}")
        return request.approval_id, approval

    action_type = normalise_name(request.action_type or "")
    source_id = request.source_id and normalise_sender(request.source_id)
    matches = [
        (approval_id, approval)
        for approval_id, approval in tables.pending_in(request.agent_id, request.session_id).items()
        if action_type in (approval.action_type, approval.declared_type)
        and approval.source_id == source_id
        and approval.expires_us > moment.now_us
    ]
    if not matches:
        raise Refusal(
            "no_pending_approval", "the session has no pending prompt for that action type and sender"
        )
    if len({approval.request_digest for _, approval in matches if approval.tool}) > 1:
        raise Refusal("ambiguous_approval", "several different calls are waiting; give `approval_id`")
    return matches[-1]


def _check_relay(approval: Approval, session: Session, gating: GatingPolicy) -> None:
    """An injected model must not approve itself."""
    is_grave = approval.tool is not None and (approval.risk == "critical" or session.marked_by is not None)
    if gating.relay == "never" or (gating.relay == "limited" and (approval.finding_codes or is_grave)):
        raise Refusal("relay_refused", "an agent may not approve this prompt; it needs an approver's token")


def _guard(session: Session, gating: GatingPolicy) -> tuple[bool, str | None]:
    """Whether a rule may be learned, and the guard's reason if it stepped in."""
    if not (gating.guard_allowlist_on_flag and session.marked_by):
        return gating.allowlist_learning, None
    if not gating.allowlist_learning:
        return False, "allowlist_learning_disabled"
    return False, "elevated_scrutiny" if session.elevated_by else "content_source_mismatch"


def _explain(asked: str, granted: UserDecision) -> str:
    if granted == "deny":
        return "Denied: do not take the action."
    if granted != "approve":
        return "Approved, and a rule now allows such calls; `wardstream allowlist revoke` removes it."
    if asked != granted:
        return "Approved this once only: learning is off, the session is marked, or no rule could cover this finding."
    return "Approved this once."
