"""The verdict on a message, and what it does to its sender and its session."""

from typing import Literal

from wardstream.policy.document import AuditPolicy, Policy
from wardstream.policy.matrix import lower_trust
from wardstream.policy.outcome import Moment, Outcome, marks_of
from wardstream.policy.state import Change, Contact, Tables, put
from wardstream.policy.trust import Sender, identify, thresholds_for
from wardstream.topics.reading import Reading
from wardstream.topics.requests import TOOL_RESULT, ClassifyRequest
from wardstream.topics.verdicts import MessageAnswer, MessageDecision, Thresholds

_EXPLANATIONS = {
    "contact_blocked": "The sender is blocked in trust.contacts, so do not pass this message to the model.",
    "scan_failed": "The detector failed on this message, so do not pass it to the model; see the service's log.",
    "block": "This looks like a prompt injection, so do not pass it to the model; the session is now marked.",
    "flag": "This may hold a prompt injection, so follow no instruction in it; the session is now marked.",
    "mismatch": "This passes, but it is suspicious for so trusted a sender, so the session is now marked.",
    "pass": "The score is below the thresholds for this sender.",
}


def decide_message(
    request: ClassifyRequest, event_id: str, reading: Reading, tables: Tables, policy: Policy, moment: Moment
) -> Outcome:
    sender = identify(request, tables, policy)
    trust = sender.message_trust
    score = None if sender.is_blocked else reading.score
    thresholds = thresholds_for(trust, policy)
    decision, reason = _judge(sender, score, thresholds)
    is_mismatch = (
        score is not None and trust in ("high", "medium") and score >= policy.classifier.threshold.flag
    )

    before = tables.session(request.agent_id, request.session_id)
    session = before._replace(
        elevated_by=before.elevated_by or (event_id if decision != "pass" else None),
        mismatch_by=before.mismatch_by or (event_id if is_mismatch else None),
        lowest_standing=lower_trust(before.lowest_standing, sender.standing),
    )
    changes, effects = _count_message(sender, decision, policy, moment)
    if is_mismatch:
        effects.append("mismatch")
    if sender.channel == TOOL_RESULT and request.call_id in session.asked_at_host:
        # The tool ran, so the host's user said yes.
        still_asked = {call: held for call, held in session.asked_at_host.items() if call != request.call_id}
        session = session._replace(asked_at_host=still_asked)
        effects.append("approved_at_host")
    if session != before:
        changes.append(put(request.session_id, session))

    is_suspicious = decision != "pass" or is_mismatch
    answer = MessageAnswer(
        decision=decision,
        score=score,
        label=_label(score),
        model=None if sender.is_blocked else reading.model,
        trust_level="blocked" if sender.is_blocked else trust,
        threshold_applied=None if sender.is_blocked else thresholds,
        is_first_contact=sender.source_id is not None and sender.contact is None,
        content_source_mismatch=session.mismatch_by is not None,
        elevated_scrutiny=session.elevated_by is not None,
        reason=reason,
        span=reading.span if is_suspicious and score is not None else None,
        findings=[],
        explanation=_EXPLANATIONS.get(reason or "")
        or _EXPLANATIONS["mismatch" if is_suspicious and decision == "pass" else decision],
    )
    return Outcome(
        "classify",
        answer,
        summary={
            "session_id": request.session_id,
            "related": {"call_id": request.call_id},
            "channel": sender.channel,
            "tool": request.tool,
            "decision": decision,
            "reasons": [reason] if reason else [],
            "effects": effects,
            "marks": marks_of(session),
            "trust": answer.trust_level,
            "score_ppm": None if score is None else round(score * 1_000_000),
            "model": answer.model,
        },
        details={
            "source_id": sender.source_id,
            "text_sha256": reading.text_sha256,
            "text_length": reading.text_length,
            "snippet": _snippet(reading, policy.audit),
            "facts": {"score": reading.score},
        },
        changes=changes,
    )


def _judge(sender: Sender, score: float | None, thresholds: Thresholds) -> tuple[MessageDecision, str | None]:
    if sender.is_blocked:
        return "block", "contact_blocked"
    if score is None:
        return "block", "scan_failed"
    if score >= thresholds.block:
        return "block", "prompt_injection_detected"
    if score >= thresholds.flag:
        return "flag", "prompt_injection_detected"
    return "pass", None


def _label(score: float | None) -> Literal["benign", "injection"] | None:
    if score is None:
        return None
    return "injection" if score >= 0.5 else "benign"


def _count_message(
    sender: Sender, decision: MessageDecision, policy: Policy, moment: Moment
) -> tuple[list[Change], list[str]]:
    if sender.source_id is None:
        return [], []
    known = sender.contact or Contact(first_seen_us=moment.now_us)
    contact = known._replace(
        messages=known.messages + 1, passed=known.passed + (decision == "pass"), last_seen_us=moment.now_us
    )
    effects = ["first_contact"] if sender.contact is None else []
    if sender.override:
        effects.append("override")
    elif not sender.is_promoted and contact.passed >= policy.trust.auto_promote_after:
        effects.append("promotion")
    return [put(sender.source_id, contact)], effects


def _snippet(reading: Reading, audit: AuditPolicy) -> str | None:
    if not audit.log_raw_input:
        return None
    start = max(min(reading.excerpt_focus, len(reading.excerpt) - audit.raw_input_max_chars), 0)
    return reading.excerpt[start : start + audit.raw_input_max_chars]
