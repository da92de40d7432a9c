"""The verdict on an action, what it changes, and what is kept of it."""

from collections.abc import Callable, Sequence

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.matrix import RISK_OF_ACTION, normalise_name, risk_of
from wardstream.policy.actions.partial_calls import notes_on
from wardstream.policy.actions.ruling import Ruling, rule_on
from wardstream.policy.actions.scripts import scripts_changes, with_scripts
from wardstream.policy.approvals.holds import hold_of
from wardstream.policy.approvals.host_prompts import usage_at_host, with_prompt, without_prompt
from wardstream.policy.approvals.resuming import (
    SAME_CALL,
    call_key,
    earlier_prompt,
    ruling_on_resume,
    used_up,
)
from wardstream.policy.checks.context import CallContext
from wardstream.policy.checks.operator_rules import advice_on
from wardstream.policy.checks.table import are_learnable, findings_on
from wardstream.policy.document import Policy
from wardstream.policy.exemptions.relief import files_noted
from wardstream.policy.inference.profile import InferredProfile
from wardstream.policy.outcome import Outcome, RuntimeInputs, marks_of, opening_of, session_origins
from wardstream.policy.provenance.clues import fingerprint
from wardstream.policy.provenance.sightings import composing_noted
from wardstream.policy.provenance.vouching import call_noted
from wardstream.policy.receivers.offers import offer_for
from wardstream.policy.rules.expressions import EVERY_NAME
from wardstream.policy.senders.askers import identify, is_said_to_be_exposed, omissions, speakers_settled
from wardstream.policy.senders.customers import origins_for
from wardstream.policy.senders.trust import effective_trust
from wardstream.policy.state.rows import Approval
from wardstream.policy.state.tables import Change, Tables, add_origins, put
from wardstream.topics.body import Content, Header
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event
from wardstream.topics.names import approval_id_for
from wardstream.topics.requests import GateRequest
from wardstream.topics.verdicts import ActionAnswer, Finding

DESTINATIONS_LEARNED_AT_ONCE = 16
UNKNOWN_VALUES_SHOWN = 16


def decide_action(
    request: GateRequest,
    event: Event,
    call: Call,
    tables: Tables,
    policy: Policy,
    runtime: RuntimeInputs,
    context_of: Callable[..., CallContext] = CallContext,
) -> Outcome:
    origins, addition = session_origins(request.agent_id, request.session_id, tables, runtime)
    session = tables.session(request.agent_id, request.session_id)
    sender = identify(request, tables, policy)
    if is_said_to_be_exposed(request, sender, tables):
        # What nobody submitted counts as a tool's result does, from this call on.
        session = session._replace(used_tool=True)
    earlier = earlier_prompt(request, call, sender, tables, policy, runtime.now_us)
    heard = origins_for(sender, session, origins)
    context = context_of(
        request,
        call,
        sender,
        session,
        heard,
        tables,
        policy,
        runtime,
        earlier and earlier.hold,
    )
    context = with_scripts(context)
    call = context.call
    findings = findings_on(context)
    ruling = rule_on(context, findings)
    if earlier is not None:
        ruling = ruling_on_resume(earlier, context, findings, ruling)
    resumed_id = earlier.approval_id if earlier and ruling.code in (SAME_CALL, "denied_before") else None
    if resumed_id is not None and ruling.answer == "allow":
        findings = [finding.model_copy(update={"outcome": "allow"}) for finding in findings]
    answer = _answer(
        context, ruling, findings, resumed_id or approval_id_for(runtime.partition, runtime.unique)
    )

    is_newly_pending = answer.approval_id is not None and resumed_id is None

    addition |= speakers_settled(request, origins, tables)
    addition |= composing_noted(request, call.web_use, origins)
    if ruling.answer == "allow":
        addition |= context.leeway.addition
        # The approver trusted the site, but a stranger may have chosen the file.
        addition |= {"has_download": True} if call.saves_a_download and context.trusted_receivers else {}
    if answer.recommendation != "block":
        addition |= files_noted(request, call, origins, policy)
    changes = _session_changes(context, answer)
    is_asked_at_host = answer.recommendation == "prompt_user" and request.approval == "host"
    changes += usage_at_host(context, is_asked=is_asked_at_host)
    if is_asked_at_host and (offer := offer_for(context, findings)):
        offer_id = f"of-{runtime.unique}"
        answer = answer.model_copy(update={"offer_id": offer_id})
        changes.append(put(offer_id, offer))
    changes += add_origins(request.session_id, addition | call_noted(request, call.echoes, origins))
    if answer.recommendation != "block":
        changes += scripts_changes(context, is_allowed=answer.recommendation == "allow")
    # Shadow mode counts as enforcing would, unless a top level that enforces has limits to keep.
    if answer.recommendation == "allow" and (ruling.answer != "block" or policy.top_level.is_enforced):
        changes += context.count_changes()
    if answer.approval_id is not None and is_newly_pending:
        changes += [used_up(*earlier)] if earlier else []
        changes.append(put(answer.approval_id, _approval(context, event, answer)))
    elif answer.approval_id is not None and earlier:
        changes.append(put(answer.approval_id, earlier.approval._replace(joined_by=event.event_id)))

    check = [f"check:{call.assessment.rule_id}"] if call.assessment else []
    relied_on = context.trusted_receivers if ruling.answer == "allow" else ()
    check += ["trusted_receiver"] * bool(relied_on)
    held_by = next((finding.rule_id for finding in findings if finding.outcome == ruling.answer), None)
    return Outcome(
        answer,
        Header(
            kind="action_gate",
            session_id=request.session_id,
            related={
                "call_id": request.call_id,
                "approval_id": answer.approval_id or resumed_id,
                "rule_id": answer.allowlist_rule_id or held_by or next(iter(relied_on), None),
                "offer_id": answer.offer_id,
                "event_id": session.marked_by,
            },
            channel=context.sender.channel,
            tool=request.tool,
            decision=answer.recommendation,
            enforced=answer.enforced,
            would_be=answer.would_be,
            reasons=list(
                dict.fromkeys([answer.reason, ruling.code, *(one.code for one in findings), *check])
            ),
            marks=marks_of(session),
            risk=answer.risk_level,
            trust=answer.trust_level,
            effective_trust=answer.effective_trust_level,
        ),
        Content(**_details(context, is_pending=answer.approval_id is not None, keeps_whole=is_newly_pending)),
        changes=changes,
        context=context,
    )


def _answer(
    context: CallContext, ruling: Ruling, findings: Sequence[Finding], approval_id: str
) -> ActionAnswer:
    action_type, session, is_enforced = (
        context.call.action_type,
        context.session,
        context.is_enforced(findings),
    )
    opening = opening_of(ruling.answer, is_enforced=is_enforced)
    is_pending = is_enforced and ruling.answer == "prompt_user" and context.request.approval == "service"
    advice = advice_on(context, findings, ruling.answer)
    return ActionAnswer(
        recommendation=ruling.answer if is_enforced else "allow",
        enforced=is_enforced,
        enforces_nothing=context.policy.enforces_nothing_for(context.request.agent_id),
        would_be=ruling.answer,
        risk_level=risk_of(action_type),
        reason="taxonomy_match" if action_type in RISK_OF_ACTION else "unknown_action_type_defaulted_to_high",
        trust_level=context.sender.channel_trust,
        effective_trust_level=effective_trust(context.sender.standing, session),
        elevated_scrutiny=session.elevated_by is not None,
        content_source_mismatch=session.mismatch_by is not None,
        allowlisted=ruling.rule is not None,
        allowlist_rule_id=ruling.rule.rule_id if ruling.rule else None,
        allowlist_source=ruling.rule.source if ruling.rule else None,
        approval_id=approval_id if is_pending else None,
        admission=context.admission,
        findings=list(findings),
        advice=advice,
        # Here too, since this is what every host shows its model.
        explanation=" ".join(filter(None, (f"{opening}: {ruling.cause}.", advice))),
    )


def _session_changes(context: CallContext, answer: ActionAnswer) -> list[Change]:
    request = context.request
    stored = context.tables.session(request.agent_id, request.session_id)
    if stored.used_tool and not stored.asked_at_host and request.approval == "service":
        return []
    session = context.session._replace(used_tool=context.session.used_tool or request.tool is not None)
    # A call id that is used again must not inherit the earlier call's prompt.
    session = without_prompt(session, request.call_id)
    if answer.recommendation == "prompt_user" and request.approval == "host" and request.call_id is not None:
        session = with_prompt(session, request.call_id, context)
    return [put(request.session_id, session)] if session != stored else []


def _approval(context: CallContext, event: Event, answer: ActionAnswer) -> Approval:
    request, policy, kept = context.request, context.policy, context.call.kept
    destinations = {}
    if are_learnable(answer.findings):
        receivers = [claim for claim in context.unvouched if claim.role == "destination"]
        for claim in (receivers or context.unvouched)[:DESTINATIONS_LEARNED_AT_ONCE]:
            label = kept.labels.get(claim) if kept else None
            digest = context.origins.shared_digest(claim.approved_as)
            destinations[digest] = label and label + ("" if receivers else " (as a link)")
    return Approval(
        session_id=request.session_id,
        event_id=event.event_id,
        request_digest=event.digest,
        offset=context.runtime.offset,
        source_id=context.sender.source_id,
        action_type=context.call.action_type,
        declared_type=request.action_type and normalise_name(request.action_type),
        tool=request.tool,
        check=context.scope.check,
        risk=answer.risk_level,
        finding_codes=[finding.code for finding in answer.findings],
        destinations=destinations,
        expires_us=context.runtime.now_us + round(policy.action_gating.approval_ttl_seconds * 1e6),
        hold=hold_of(context, answer.findings)._asdict(),
        is_asker_presumed="source_id" in omissions(request),
        is_asker_identified=context.sender.is_identified,
        call_id=request.call_id,
        call_key=call_key(context.call, context.sender),
        candidates=context.candidates,
    )


def _unknown_values(context: CallContext) -> list[Json]:
    """For the approver, receivers first."""
    labels = context.call.kept.labels if context.call.kept else {}
    claims = sorted(context.unvouched, key=lambda claim: claim.role != "destination")
    return [
        {
            "role": claim.role,
            "argument": claim.argument,
            "address": labels.get(claim),
            "digest": context.origins.digest(fingerprint(claim.key)),
        }
        for claim in claims[:UNKNOWN_VALUES_SHOWN]
    ]


def _details(context: CallContext, *, is_pending: bool, keeps_whole: bool) -> Json:
    request, call, runtime = context.request, context.call, context.runtime
    basis: Json = {
        "declared_type": request.action_type,
        "approval": request.approval,
        "undecided_messages": runtime.undecided_messages,
        "own_paths": runtime.footprint.paths,
        "own_ports": runtime.footprint.ports,
        "own_pids": runtime.footprint.pids,
        "secrets": call.secrets,
        "traces": call.noted or {},
        "replayable": not request.arguments,
    }
    optional = {
        "omitted": omissions(request),
        "call_digest": call.digest,
        "is_inferred": isinstance(context.profile, InferredProfile),
        "receivers": context.trusted_receivers,
        "exposed": request.exposed,
        "caller_lost": call.kept.caller_lost if call.kept else [EVERY_NAME] * bool(request.caller),
    }
    basis |= {name: value for name, value in optional.items() if value}
    if request.tool is None:
        basis["is_bare"] = call.is_bare
    # A presumption puts nobody's name on a record, except where a prompt holds it and has to be erased with them.
    names_asker = request.source_id is not None or is_pending
    details: Json = {
        "source_id": context.sender.source_id if names_asker else None,
        "action_type": call.action_type,
        "component": call.masked_component,
        "basis": basis,
    }
    if keeps_whole and (unknown := _unknown_values(context)):
        details["unknown"] = unknown
    if call.kept is None:
        return details
    copy = call.kept.whole if keeps_whole else call.kept.short
    # Of the arguments alone. A reader that knows nothing of `partial` then passes the record by.
    basis["replayable"] = not copy.lost
    if copy.lost:
        basis["partial"] = notes_on(context, copy.lost)
    if copy.description != request.action_description:
        basis["has_partial_description"] = True
    return details | {
        "description": copy.description,
        "arguments": copy.arguments,
        "caller": call.kept.caller,
        "workspace": call.kept.workspace,
        "cwd": call.kept.cwd,
    }
