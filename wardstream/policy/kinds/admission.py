"""The verdict on a component that a host is about to use, with no call to judge."""

from wardstream.policy.admission.verdict import (
    admission_cause,
    admission_findings,
    admission_of,
    recommendation_of,
)
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs, opening_of
from wardstream.policy.secrets import mask_value
from wardstream.policy.state.tables import Tables
from wardstream.topics.body import Content, Header
from wardstream.topics.components import Selector
from wardstream.topics.events import Event
from wardstream.topics.requests import AdmitRequest
from wardstream.topics.verdicts import AdmitAnswer


def decide(
    request: AdmitRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    note = admission_of(request.component, request.agent_id, tables, policy)
    would_be = recommendation_of(note)
    explanation = f"Allowed: {note.why if note else 'the policy says nothing of components'}."
    if note is not None and would_be != "allow":
        explanation = f"{opening_of(would_be, is_enforced=policy.is_enforced)}: {admission_cause(note)}."
    answer = AdmitAnswer(
        recommendation=would_be if policy.is_enforced else "allow",
        enforced=policy.is_enforced,
        would_be=would_be,
        admission=note,
        findings=admission_findings(note),
        explanation=explanation,
    )
    return Outcome(
        answer,
        Header(
            kind="admission",
            session_id=request.session_id,
            related={"rule_id": note.rules[0] if note and note.rules else None},
            decision=answer.recommendation,
            enforced=answer.enforced,
            would_be=would_be,
            reasons=([note.code] if note else []) + ["component_blocked"] * (would_be == "block"),
        ),
        Content(
            action_type=request.component.kind,
            component=mask_value(request.component.model_dump()),
        ),
    )


def redo(past: Past) -> Outcome:
    component = Selector.model_validate(past.content.component)
    return past.decided_by(decide, past.request(AdmitRequest, component=component))


RULES = Rules(decide, redo)
