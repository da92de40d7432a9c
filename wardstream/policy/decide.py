"""The one way into the rules."""

from wardstream.policy.actions.examination import examine
from wardstream.policy.actions.verdict import decide_action
from wardstream.policy.admission.verdict import adopt_evidence, decide_admission, mark_unscanned
from wardstream.policy.approvals.answers import decide_confirm
from wardstream.policy.document import Policy
from wardstream.policy.messages.verdict import decide_message, vouching_of
from wardstream.policy.outcome import Outcome, RuntimeFacts
from wardstream.policy.state.edits import clear_session, revoke_rule
from wardstream.policy.state.tables import Tables
from wardstream.topics.events import Event
from wardstream.topics.requests import (
    AdmitRequest,
    ClassifyRequest,
    ClearSessionRequest,
    ConfirmRequest,
    EvidenceRequest,
    GateRequest,
    RevokeRuleRequest,
    UnscannedRequest,
)


def decide(event: Event, tables: Tables, policy: Policy, runtime: RuntimeFacts) -> Outcome:
    """The verdict and the state changes for one event, or a `Refusal`. The tables are only read."""
    match request := event.request:
        case GateRequest():
            call = examine(request, policy.settings_for(request.tool, runtime.footprint))
            return decide_action(request, event, call, tables, policy, runtime)
        case ClassifyRequest() if event.reading is not None:
            vouching = vouching_of(request, event.reading, tables, policy, runtime)
            return decide_message(request, event.event_id, event.reading, vouching, tables, policy, runtime)
        case ConfirmRequest():
            return decide_confirm(request, event, tables, policy, runtime)
        case AdmitRequest():
            return decide_admission(request, tables, policy)
        case EvidenceRequest():
            return adopt_evidence(request, tables, runtime)
        case UnscannedRequest():
            return mark_unscanned(request, event.event_id, tables)
        case ClearSessionRequest():
            return clear_session(request, tables)
        case RevokeRuleRequest():
            return revoke_rule(request, tables)
    raise TypeError(f"no rule decides a {request.kind} event in this state")
