"""What a host reports besides calls and messages: its components, their evidence, and texts left unscanned."""

from wardstream.errors import Refusal
from wardstream.policy.admission import admit
from wardstream.policy.document import Policy
from wardstream.policy.outcome import Outcome, RuntimeFacts, marks_of, opening_of
from wardstream.policy.secrets import mask_value
from wardstream.policy.state.tables import Evidence, Tables, drop, put
from wardstream.topics.components import Selector
from wardstream.topics.encoding import json_digest
from wardstream.topics.requests import AdmitRequest, EvidenceRequest, UnscannedRequest
from wardstream.topics.verdicts import AdmissionNote, AdmitAnswer, Answer, Finding, Recommendation

SCOPES_AN_AGENT = 256
UNDECIDED = "policy_undecided"


def admission_of(
    selector: Selector | None, agent_id: str, tables: Tables, policy: Policy
) -> AdmissionNote | None:
    """None where there is no component, or no policy on components."""
    if selector is None or not policy.governs_components:
        return None
    key = (agent_id, selector.scope or "")
    evidence = tables.evidence.get(key)
    result = admit(selector, tables.bundle(key) if evidence else None, policy.admission, policy.risk_gates)
    return AdmissionNote(
        blocked=result.blocked,
        code=UNDECIDED if result.is_open else result.code,
        rules=list(result.rule_paths),
        why=result.why,
        evidence=evidence.digest if evidence else None,
    )


def _recommendation(note: AdmissionNote | None) -> Recommendation:
    if note is None:
        return "allow"
    return "block" if note.blocked else "prompt_user" if note.code == UNDECIDED else "allow"


def admission_findings(note: AdmissionNote | None) -> list[Finding]:
    if note is None or (outcome := _recommendation(note)) == "allow":
        return []
    code = "component_blocked" if note.blocked else "component_undecided"
    return [Finding(code=code, outcome=outcome, rule_id=rule) for rule in note.rules]


def admission_cause(note: AdmissionNote) -> str:
    if not note.blocked:
        return f"this component may be blocked, as {note.why}"
    return f"{' and '.join(note.rules)} does not admit this component, as {note.why}"


def decide_admission(request: AdmitRequest, tables: Tables, policy: Policy) -> Outcome:
    note = admission_of(request.component, request.agent_id, tables, policy)
    would_be = _recommendation(note)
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
        "admission",
        answer,
        summary={
            "session_id": request.session_id,
            "related": {"rule_id": note.rules[0] if note and note.rules else None},
            "decision": answer.recommendation,
            "enforced": answer.enforced,
            "would_be": would_be,
            "reasons": ([note.code] if note else []) + ["component_blocked"] * (would_be == "block"),
        },
        details={
            "action_type": request.component.kind,
            "component": mask_value(request.component.model_dump()),
        },
    )


def adopt_evidence(request: EvidenceRequest, tables: Tables, runtime: RuntimeFacts) -> Outcome:
    """A scope's bundle is replaced whole, by a newer one only, and never because of its age."""
    current = tables.evidence.get((request.agent_id, request.scope))
    if current is not None and request.generation <= current.generation:
        raise Refusal("stale_evidence", "newer evidence for this scope is in force, and stays")
    bundle = request.bundle.model_dump()
    changes = [put(request.scope, Evidence(request.generation, runtime.now_us, json_digest(bundle), bundle))]
    others = [
        (scope, row)
        for (agent, scope), row in tables.evidence.items()
        if agent == request.agent_id and scope != request.scope
    ]
    changes += [drop(scope, row) for scope, row in others[: max(len(others) + 1 - SCOPES_AN_AGENT, 0)]]
    answer = Answer(explanation=f"Evidence on {len(request.bundle.components)} components is in force.")
    return Outcome("evidence", answer, summary={}, changes=changes)


def mark_unscanned(request: UnscannedRequest, event_id: str, tables: Tables) -> Outcome:
    """The model has read something that nobody judged, so it counts as suspicious."""
    before = tables.session(request.agent_id, request.session_id)
    session = before._replace(
        elevated_by=before.elevated_by or event_id, lowest_standing="untrusted", used_tool=True
    )
    return Outcome(
        "unscanned",
        Answer(explanation="A tool's result was not scanned in time, so the session is now marked."),
        summary={
            "session_id": request.session_id,
            "tool": request.tool,
            "decision": "flag",
            "reasons": ["not_scanned"],
            "marks": marks_of(session),
        },
        changes=[put(request.session_id, session)],
    )
