"""The verdict on an action."""

from dataclasses import replace

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.partial_calls import recorded_call, with_recorded_digests
from wardstream.policy.actions.profiles import profile_of
from wardstream.policy.actions.recorded_calls import NotKept, gate_request_in
from wardstream.policy.actions.verdict import decide_action
from wardstream.policy.document import Policy
from wardstream.policy.inference.registered import inferred_for, settings_of
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.shell import Assessment
from wardstream.policy.state.knowledge import Facts
from wardstream.policy.state.tables import Tables
from wardstream.topics.events import Event
from wardstream.topics.requests import GateRequest


def decide(
    request: GateRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    call = runtime.examine(request, settings_of(request, tables, policy, runtime.footprint))
    return decide_action(request, event, call, tables, policy, runtime)


def redo(past: Past) -> Outcome:
    content = vars(past.content)
    request = gate_request_in(vars(past.header), content)
    was_inferred = inferred_for(request.agent_id, request.tool, past.tables, past.recorded_policy) is not None
    if past.content.basis.get("is_inferred") and not was_inferred:
        raise NotKept("the record that registered its tool is erased")
    facts = past.tables.facts.get((request.agent_id, request.session_id), Facts())
    for rule in past.candidate.rules_for(request.agent_id, request.tool):
        if unknown := rule.uses.facts.intersection(facts.not_replayed):
            raise NotKept(f"the fact {min(unknown)} was not remembered so, and results are not kept")
    if "partial" not in past.content.basis:
        _check_is_whole(request, past)
    call, context_of = recorded_call(
        request, content, past.tables, past.candidate, past.runtime.examine, may_reexamine=True
    )
    if "traces" not in past.content.basis and "partial" not in past.content.basis:
        call = _as_analysed_then(call, request, past)
    if call.claims:
        past.require_secret()
    event = past.event(request)
    outcome = decide_action(request, event, call, past.tables, past.candidate, past.runtime, context_of)
    return replace(outcome, changes=with_recorded_digests(outcome, content, request.call_id))


def _as_analysed_then(call: Call, request: GateRequest, past: Past) -> Call:
    """An older release knew fewer commands. Its answer stands unless the candidate changes what is analysed."""
    before, now = (
        (profile_of(request.tool, one.tools), one.shell) for one in (past.recorded_policy, past.candidate)
    )
    recorded = past.content.action_type
    if call.assessment is None or before != now or recorded is None or recorded == call.action_type:
        return call
    checks = (reason.removeprefix("check:") for reason in past.header.reasons if reason.startswith("check:"))
    found = Assessment(recorded, next(checks, call.assessment.rule_id), "was judged so when it was recorded")
    types = call.types - {call.action_type} | {recorded}
    return replace(call, action_type=recorded, own_type=recorded, types=types, assessment=found)


def _check_is_whole(request: GateRequest, past: Past) -> None:
    """An older release masked secrets without a note of what it had made of them."""
    basis = past.content.basis
    if not basis["replayable"]:
        has_arguments = past.content.arguments is not None
        raise NotKept("a masked secret mattered to it" if has_arguments else "its arguments were not kept")
    before, now = (
        settings_of(request, past.tables, one, past.runtime.footprint).profile
        for one in (past.recorded_policy, past.candidate)
    )
    if basis["secrets"] and before != now:
        raise NotKept("its tool's profile changed, and its arguments are masked")


RULES = Rules(decide, redo)
