"""The verdict on an action."""

from dataclasses import dataclass, replace

from wardstream.policy.allowlist import RuleMatch, matching_rule
from wardstream.policy.document import Policy
from wardstream.policy.matrix import (
    MATRIX,
    RISK_OF_ACTION,
    STRICTNESS,
    TRUST_ORDER,
    WORKSPACE_ACTIONS,
    normalise_name,
    risk_of,
)
from wardstream.policy.outcome import Moment, Outcome, marks_of
from wardstream.policy.state import Approval, Session, Tables, put
from wardstream.policy.tools import action_type_of
from wardstream.policy.trust import Sender, effective_trust, identify
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event
from wardstream.topics.names import approval_id_for
from wardstream.topics.requests import GateRequest
from wardstream.topics.verdicts import ActionAnswer, Finding, Recommendation

HOST_PROMPTS_KEPT = 32

_OPENINGS = {"allow": "Allowed", "prompt_user": "Needs approval", "block": "Blocked"}


@dataclass(frozen=True, slots=True)
class Ruling:
    """The answer so far, and the cause that last changed it."""

    answer: Recommendation
    code: str
    cause: str
    rule: RuleMatch | None = None

    def at_least(self, answer: Recommendation, code: str, cause: str) -> "Ruling":
        is_stricter = STRICTNESS.index(answer) > STRICTNESS.index(self.answer)
        return Ruling(answer, code, cause) if is_stricter else self


def decide_action(
    request: GateRequest, event: Event, tables: Tables, policy: Policy, moment: Moment
) -> Outcome:
    sender = identify(request, tables, policy)
    before = tables.session(request.agent_id, request.session_id)
    action_type = action_type_of(request, policy)
    risk = risk_of(action_type)

    ruling = _by_trust(request, action_type, sender, before)
    if risk == "high" and not request.arguments and is_exposed(before, sender):
        cause = "the session has read less trusted input, and this high-risk action has no arguments to check"
        ruling = ruling.at_least("prompt_user", "exposed_session", cause)
    if not before.marked_by:
        ruling = _by_allowlist(ruling, request, action_type, sender, tables, policy)
    if sender.is_blocked:
        ruling = Ruling("block", "contact_blocked", "the sender is blocked in trust.contacts")

    findings = []
    if moment.undecided_messages:
        findings.append(Finding(code="message_undecided", outcome="prompt_user"))
        cause = "a message that came before this action has no verdict yet"
        ruling = ruling.at_least("prompt_user", "message_undecided", cause)

    is_prompt = ruling.answer == "prompt_user"
    is_pending = is_prompt and request.approval == "service"
    answer = ActionAnswer(
        recommendation=ruling.answer,
        risk_level=risk,
        reason="taxonomy_match" if action_type in RISK_OF_ACTION else "unknown_action_type_defaulted_to_high",
        trust_level=sender.channel_trust,
        effective_trust_level=effective_trust(sender.standing, before),
        elevated_scrutiny=before.elevated_by is not None,
        content_source_mismatch=before.mismatch_by is not None,
        allowlisted=ruling.rule is not None,
        allowlist_rule_id=ruling.rule.rule_id if ruling.rule else None,
        allowlist_source=ruling.rule.source if ruling.rule else None,
        approval_id=approval_id_for(moment.partition, moment.unique) if is_pending else None,
        findings=findings,
        explanation=f"{_OPENINGS[ruling.answer]}: {ruling.cause}.",
    )

    session = before._replace(used_tool=before.used_tool or request.tool is not None)
    if is_prompt and request.approval == "host" and request.call_id is not None:
        asked = [*session.asked_at_host.items(), (request.call_id, [])]
        session = session._replace(asked_at_host=dict(asked[-HOST_PROMPTS_KEPT:]))
    changes = [put(request.session_id, session)] if session != before else []
    if answer.approval_id is not None:
        approval = Approval(
            session_id=request.session_id,
            event_id=event.event_id,
            request_digest=event.digest,
            source_id=sender.source_id,
            action_type=action_type,
            declared_type=request.action_type and normalise_name(request.action_type),
            tool=request.tool,
            risk=risk,
            finding_codes=[finding.code for finding in findings],
            explanation=answer.explanation,
            expires_us=moment.now_us + round(policy.action_gating.approval_ttl_seconds * 1e6),
        )
        changes.append(put(answer.approval_id, approval))

    return Outcome(
        "action_gate",
        answer,
        summary={
            "session_id": request.session_id,
            "related": {
                "call_id": request.call_id,
                "approval_id": answer.approval_id,
                "rule_id": answer.allowlist_rule_id,
            },
            "channel": sender.channel,
            "tool": request.tool,
            "decision": ruling.answer,
            "reasons": list(dict.fromkeys([answer.reason, ruling.code, *(found.code for found in findings)])),
            "marks": marks_of(session),
            "risk": risk,
            "trust": answer.trust_level,
            "effective_trust": answer.effective_trust_level,
        },
        details=_details(request, action_type, sender, policy, moment),
        changes=changes,
    )


def is_exposed(session: Session, sender: Sender) -> bool:
    """Whether someone less trusted than this sender may have put words in the agent's mouth."""
    return session.used_tool or TRUST_ORDER.index(session.lowest_standing) < TRUST_ORDER.index(
        sender.standing
    )


def _by_trust(request: GateRequest, action_type: str, sender: Sender, session: Session) -> Ruling:
    risk = risk_of(action_type)
    cause = f"a {risk}-risk action, asked for by a sender whose standing is {sender.standing}"
    unmarked = Ruling(MATRIX[risk][sender.standing], "risk_and_trust", cause)
    if not session.marked_by:
        return unmarked
    marked = MATRIX[risk][effective_trust(sender.standing, session)]
    if sender.is_owner and request.tool is not None:
        # A false alarm must not lock the owner out.
        if risk == "low" or action_type in WORKSPACE_ACTIONS:
            return unmarked
        marked = min(marked, "prompt_user", key=STRICTNESS.index)
    cause = (
        f"a {risk}-risk action in a session that event {session.marked_by} marked as suspicious; "
        "if that was a false alarm, an approver can run `wardstream sessions clear` on the session"
    )
    return Ruling(marked, "marked_session", cause) if marked != "allow" else unmarked


def _by_allowlist(
    ruling: Ruling, request: GateRequest, action_type: str, sender: Sender, tables: Tables, policy: Policy
) -> Ruling:
    rule = matching_rule(
        ruling.answer,
        agent_id=request.agent_id,
        action_type=action_type,
        tool=request.tool,
        source_id=sender.source_id,
        tables=tables,
        policy=policy,
    )
    if rule is None:
        return ruling
    return replace(
        ruling, answer="allow", code="allowlisted", cause=f"rule {rule.rule_id} covers it", rule=rule
    )


def _details(request: GateRequest, action_type: str, sender: Sender, policy: Policy, moment: Moment) -> Json:
    details: Json = {
        "source_id": sender.source_id,
        "action_type": action_type,
        "component": request.component,
        "facts": {
            "declared_type": request.action_type,
            "approval": request.approval,
            "undecided_messages": moment.undecided_messages,
        },
    }
    if policy.audit.log_raw_input:
        details |= {
            "description": request.action_description,
            "arguments": request.arguments,
            "workspace": request.workspace,
            "cwd": request.cwd,
        }
    return details
