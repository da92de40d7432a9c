"""What the policy says of a component, as findings and in words."""

from wardstream.policy.admission import admit
from wardstream.policy.document import Policy
from wardstream.policy.state.tables import Tables
from wardstream.topics.components import Selector
from wardstream.topics.verdicts import AdmissionNote, Finding, Recommendation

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


def recommendation_of(note: AdmissionNote | None) -> Recommendation:
    if note is None:
        return "allow"
    return "block" if note.blocked else "prompt_user" if note.code == UNDECIDED else "allow"


def admission_findings(note: AdmissionNote | None) -> list[Finding]:
    if note is None or (outcome := recommendation_of(note)) == "allow":
        return []
    code = "component_blocked" if note.blocked else "component_undecided"
    return [Finding(code=code, outcome=outcome, rule_id=rule) for rule in note.rules]


def admission_cause(note: AdmissionNote) -> str:
    if not note.blocked:
        return f"this component may be blocked, as {note.why}"
    return f"{' and '.join(note.rules)} does not admit this component, as {note.why}"
