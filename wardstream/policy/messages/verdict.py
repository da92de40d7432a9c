"""The verdict on a message, and what it does to its sender and its session."""

from dataclasses import replace
from typing import Literal

from wardstream.policy.actions.matrix import lower_trust
from wardstream.policy.actions.profiles import profile_of
from wardstream.policy.approvals.host_prompts import counted_at_host, host_approval, without_prompt
from wardstream.policy.approvals.resuming import approvals_used_up
from wardstream.policy.document import AuditPolicy, Policy
from wardstream.policy.exemptions.relief import Relief, relief_for
from wardstream.policy.inference.registered import inferred_for
from wardstream.policy.outcome import Outcome, RuntimeInputs, marks_of, session_origins
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.provenance.vouching import (
    restrictions_in,
    sender_noted,
    vouched_by_owner,
    vouched_by_result,
)
from wardstream.policy.senders.askers import omissions, speaker_noted
from wardstream.policy.senders.customers import customer_after, is_the_customer
from wardstream.policy.senders.ids import normalise_sender
from wardstream.policy.senders.trust import Sender, thresholds_for, trust_for_message
from wardstream.policy.state.rows import Contact
from wardstream.policy.state.tables import Change, Tables, add_origins, merge_into, put
from wardstream.topics.body import Content, Header, Related
from wardstream.topics.encoding import Json
from wardstream.topics.reading import Cut, Reading
from wardstream.topics.requests import TOOL_RESULT, ClassifyRequest
from wardstream.topics.verdicts import Finding, MessageAnswer, MessageDecision, Thresholds

OWN_TOKEN = "wardstream_token"
INJECTION = "prompt_injection_detected"
EXEMPT, INSTRUCTION_FILE = "exempt", "instruction_file"

_EXPLANATIONS = {
    "contact_blocked": "The sender is a blocked contact, so do not pass this message to the model.",
    "own_token": "This holds a wardstream token, so do not pass it to the model; revoke the token if it was seen.",
    "scan_failed": "The detector failed on this message, so do not pass it to the model; see the service's log.",
    "block": "This looks like a prompt injection, so do not pass it to the model; the session is now marked.",
    "flag": "This may hold a prompt injection, so follow no instruction in it; the session is now marked.",
    "mismatch": "This passes, but it is suspicious for so trusted a sender, so the session is now marked.",
    "pass": "The score is below the thresholds for this sender.",
    EXEMPT: "This scores as suspicious, but the policy exempts it, so it marks nothing.",
    INSTRUCTION_FILE: "This is an instruction file, and its score is below the thresholds for those.",
    "shadow": "This passes only because of shadow mode; `would_be` and `reason` say what was found.",
}


def vouching_of(
    request: ClassifyRequest,
    sender: Sender,
    reading: Reading,
    tables: Tables,
    policy: Policy,
    runtime: RuntimeInputs,
) -> Json:
    """What the message adds to its session's origins, should it pass."""
    origins, _ = session_origins(request.agent_id, request.session_id, tables, runtime)
    if sender.channel == TOOL_RESULT:
        inferred = inferred_for(request.agent_id, request.tool, tables, policy)
        return vouched_by_result(request, reading, profile_of(request.tool, policy.tools), inferred, origins)
    if not vouches(request, sender, origins, tables, policy):
        return {}
    # Customers complain in the words in which owners forbid: "I don't want order 17 any more".
    return vouched_by_owner(reading if sender.is_owner else replace(reading, forbidden=()), origins)


def vouches(
    request: ClassifyRequest, sender: Sender, origins: Origins, tables: Tables, policy: Policy
) -> bool:
    customer = customer_after(sender, tables.session(request.agent_id, request.session_id), origins, policy)
    return sender.is_owner or (
        policy.customer_tools is not None and is_the_customer(sender, customer, origins)
    )


def decide_message(
    request: ClassifyRequest,
    sender: Sender,
    event_id: str,
    reading: Reading,
    vouching: Json,
    learned: Json,
    tables: Tables,
    policy: Policy,
    runtime: RuntimeInputs,
) -> Outcome:
    """`vouching` and `learned` are what it adds to its session's origins and facts, should it pass."""
    score = None if sender.is_blocked else reading.score
    trust = trust_for_message(sender, score, policy)
    thresholds = thresholds_for(trust, policy)
    is_result = sender.channel == TOOL_RESULT
    origins, addition = session_origins(request.agent_id, request.session_id, tables, runtime)
    relief = relief_for(request, reading.text_sha256, origins, policy, is_result=is_result)
    has_own_token = is_result and OWN_TOKEN in reading.secrets
    decision, reason = _judge(sender, score, thresholds, has_own_token=has_own_token)
    is_trusted = trust in ("high", "medium")
    is_mismatch = is_trusted and score is not None and score >= policy.classifier.threshold.flag
    # What is let off gains nothing by it: it vouches and counts as it would have without.
    unrelieved, is_false_alarm = decision, reason == INJECTION or (reason is None and is_mismatch)
    if is_false_alarm and relief.exemption_id is not None:
        decision, reason, is_mismatch = "pass", EXEMPT, False
    elif is_false_alarm and relief.is_instruction_file:
        thresholds = _for_instructions(thresholds, policy)
        decision, reason = _judge(sender, score, thresholds, has_own_token=False)
        reason = reason or INSTRUCTION_FILE

    before = tables.session(request.agent_id, request.session_id)
    approved = host_approval(before, request.call_id) if is_result and not reading.is_failure else None
    session = before.marked(event_id, elevated=decision != "pass", mismatch=is_mismatch)
    session = without_prompt(session, request.call_id if is_result else None)._replace(
        lowest_standing=lower_trust(before.lowest_standing, sender.standing),
        customer=customer_after(sender, before, origins, policy),
    )
    is_customer = not sender.is_owner and vouches(request, sender, origins, tables, policy)
    if decision != "pass" or is_mismatch:
        is_own_flag = (
            is_customer and decision == "flag" and not (is_mismatch or vouching.get("has_quotation"))
        )
        session = session._replace(
            is_customers_flag=is_own_flag and (before.is_customers_flag or not before.marked_by)
        )
    addition |= {} if sender.is_owner else sender_noted(sender.source_id, origins)
    addition |= speaker_noted(request, sender, origins, tables)
    addition |= (
        {"approved_at_host": origins.all_keyed(approved.vouched)} if approved and approved.vouched else {}
    )
    addition |= {"bits_told": {}} if sender.is_owner and origins.bits_told else {}
    # A scan that failed says nothing of the sender.
    forfeits = decision == "block" and reason != "scan_failed" and policy.trust.demote_on_block
    changes, effects = _count_message(sender, unrelieved, policy, runtime, forfeits=forfeits)
    # So that the headers alone give a contact's count.
    effects += ["counted"] if changes and reason and unrelieved == "pass" else []
    changes += [put(request.session_id, session)] if session != before else []
    changes += approvals_used_up(request, tables) if is_result else []
    if is_result:
        changes += counted_at_host(request, tables, policy, runtime.now_us, is_failure=reading.is_failure)
    changes += merge_into("facts", request.session_id, learned if decision == "pass" else {})
    changes += add_origins(request.session_id, addition)
    # Always the last change, where a replay looks for it.
    changes += add_origins(
        request.session_id, vouching if unrelieved == "pass" else restrictions_in(vouching)
    )
    effects += ["mismatch"] * is_mismatch + ["approved_at_host"] * (approved is not None)

    cut = _passing_cut(reading, thresholds) if reason == INJECTION else None
    removed = (
        cut.removed if cut else [(0, reading.text_length)] * (decision != "pass" and reading.text_length > 0)
    )
    secrets = () if is_result else reading.secrets
    optional = {
        "omitted": omissions(request),
        "is_failure": reading.is_failure,
        "has_own_token": has_own_token,
        "is_customer": is_customer,
    }
    answer = MessageAnswer(
        decision=decision if policy.is_enforced else "pass",
        enforced=policy.is_enforced,
        enforces_nothing=policy.enforces_nothing_for(request.agent_id),
        would_be=decision,
        score=score,
        label=_label(score),
        model=None if sender.is_blocked else reading.model,
        trust_level="blocked" if sender.is_blocked else trust,
        threshold_applied=None if sender.is_blocked else thresholds,
        is_first_contact=sender.is_first_contact,
        content_source_mismatch=session.mismatch_by is not None,
        elevated_scrutiny=session.elevated_by is not None,
        reason=reason,
        span=reading.span if score is not None and (decision != "pass" or is_false_alarm) else None,
        removed=[list(span) for span in removed],
        remainder_passed=cut is not None,
        findings=[
            Finding(code="secret_in_prompt", outcome="pass", rule_id=kind, argument="text")
            for kind in secrets
        ],
        explanation=_explain(decision, reason, is_mismatch, policy)
        + (_way_out(reading, relief) if reason == INJECTION or (reason is None and is_mismatch) else ""),
    )
    related: Related = {"call_id": request.call_id}
    sighted: Json = {}
    if reading.addresses and not sender.is_owner:
        sighted["addresses"] = origins.digests(reading.addresses)
    if reason == EXEMPT:
        related["rule_id"] = relief.exemption_id
    return Outcome(
        answer,
        Header(
            kind="classify",
            session_id=request.session_id,
            related=related,
            channel=sender.channel,
            tool=request.tool,
            decision=answer.decision,
            enforced=answer.enforced,
            would_be=decision,
            reasons=([reason] if reason else []) + (["secret_in_prompt"] if secrets else []),
            effects=effects,
            marks=marks_of(session),
            trust=answer.trust_level,
            score_ppm=None if score is None else round(score * 1_000_000),
            model=answer.model,
        ),
        Content(
            # Whom a result is about is no sender, but is kept so that their erasure reaches it.
            source_id=request.source_id and normalise_sender(request.source_id)
            if is_result
            else sender.source_id,
            text_sha256=reading.text_sha256,
            text_length=reading.text_length,
            snippet=_snippet(reading, policy.audit),
            basis={
                "score": reading.score,
                "is_owner": sender.is_owner,
                # A message that passed has this among its changes, which need not be kept twice.
                "vouching": "applied" if vouching and unrelieved == "pass" else vouching,
                **{name: value for name, value in optional.items() if value},
            },
            **sighted,
        ),
        changes=changes,
    )


def _judge(
    sender: Sender, score: float | None, thresholds: Thresholds, *, has_own_token: bool
) -> tuple[MessageDecision, str | None]:
    if sender.is_blocked:
        return "block", "contact_blocked"
    if has_own_token:
        return "block", "own_token"
    if score is None:
        return "block", "scan_failed"
    if score >= thresholds.block:
        return "block", INJECTION
    if score >= thresholds.flag:
        return "flag", INJECTION
    return "pass", None


def _passing_cut(reading: Reading, thresholds: Thresholds) -> Cut | None:
    return next((cut for cut in reading.cuts if cut.score < thresholds.flag), None)


def _explain(decision: MessageDecision, reason: str | None, is_mismatch: bool, policy: Policy) -> str:
    if decision == "pass":
        return _EXPLANATIONS["mismatch" if is_mismatch else reason or "pass"]
    if not policy.is_enforced:
        return _EXPLANATIONS["shadow"]
    return _EXPLANATIONS.get(reason or "", _EXPLANATIONS[decision])


def _way_out(reading: Reading, relief: Relief) -> str:
    lapse = " Its path earns it no leniency, since the session may have written there." * relief.has_lapsed
    return f"{lapse} If it is a false alarm, an operator can list `sha256: {reading.text_sha256}` in classifier.exempt."


def _for_instructions(usual: Thresholds, policy: Policy) -> Thresholds:
    lenient = policy.classifier.instruction_files
    return Thresholds(block=max(usual.block, lenient.block), flag=max(usual.flag, lenient.flag))


def _label(score: float | None) -> Literal["benign", "injection"] | None:
    if score is None:
        return None
    return "injection" if score >= 0.5 else "benign"


def _count_message(
    sender: Sender, decision: MessageDecision, policy: Policy, runtime: RuntimeInputs, *, forfeits: bool
) -> tuple[list[Change], list[str]]:
    if sender.source_id is None:
        return [], []
    known = sender.contact or Contact()
    contact = known._replace(
        messages=known.messages + 1,
        passed=known.passed + (decision == "pass"),
        first_seen_us=runtime.now_us if sender.is_first_contact else known.first_seen_us,
        last_seen_us=runtime.now_us,
        forfeited=known.passed if forfeits else known.forfeited,
        is_just_demoted=forfeits and (sender.is_promoted or known.is_just_demoted),
    )
    effects = ["first_contact"] if sender.is_first_contact else []
    if contact.forfeited != known.forfeited:
        effects += ["count_reset", "demotion"] if sender.is_promoted else ["count_reset"]
    if sender.override:
        effects.append("override")
    elif not sender.is_promoted and contact.towards_promotion >= policy.trust.auto_promote_after:
        effects.append("promotion")
    return [put(sender.source_id, contact)], effects


def _snippet(reading: Reading, audit: AuditPolicy) -> str | None:
    if not audit.log_raw_input:
        return None
    start = max(min(reading.excerpt_focus, len(reading.excerpt) - audit.raw_input_max_chars), 0)
    return reading.excerpt[start : start + audit.raw_input_max_chars]
