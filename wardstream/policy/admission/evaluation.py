"""One selector, the evidence and the policy give one answer."""

from dataclasses import dataclass, replace
from typing import Literal

from wardstream.policy.admission.gates import RiskGates
from wardstream.policy.admission.lists import AdmissionPolicy, CategoryName
from wardstream.topics.components import Bundle, Component, ComponentKind, Selector, Subject

_CATEGORIES: dict[ComponentKind, CategoryName] = {
    "mcp_server": "mcps",
    "plugin": "plugins",
    "skill": "skills",
    "command": "skills",
}


@dataclass(frozen=True)
class Admission:
    """`code` is `policy_default` when the evidence did not single out a subject. `why` quotes no name."""

    blocked: bool
    code: Literal["policy_blocked", "policy_allowed", "policy_default"]
    rule_paths: tuple[str, ...]
    why: str
    is_open: bool = False
    """It is not blocked, but what is missing from the evidence or the selector might block it."""


_NAMED = "named"
"""The source of a server that the host has looked up by this name, as it does for resources and prompts."""
_NO_INVENTORY = "no inventory of it has arrived yet"
_UNGOVERNED = Admission(False, "policy_allowed", (), "no admission rule covers it")


def admit(
    selector: Selector, bundle: Bundle | None, admission: AdmissionPolicy | None, risk_gates: RiskGates | None
) -> Admission:
    if bundle is None:
        return _before_evidence(selector, admission, risk_gates)
    if _has_no_source(selector):
        return _by_name_alone(selector, bundle, admission, risk_gates)
    answers = [_judge(subject, admission, risk_gates) for subject in bundle.subjects(selector)]
    if not answers:
        return _by_default(selector, admission, "it is not in the inventory")
    # A second blocked component of the same name must not lift the block on the first.
    if len(answers) == 1 or all(answer.blocked for answer in answers):
        return answers[0]
    return _by_default(selector, admission, "several components have its name")


def _has_no_source(selector: Selector) -> bool:
    return selector.kind == "mcp_tool" and selector.source in ("", _NAMED)


def _before_evidence(
    selector: Selector, admission: AdmissionPolicy | None, risk_gates: RiskGates | None
) -> Admission:
    default = _by_default(selector, admission, _NO_INVENTORY)
    categories = [_likely_category(selector)]
    if _has_no_source(selector):
        categories.append("plugins")
    rules = [
        f"admission.{name}.blocked"
        for name in categories
        if admission and admission.category(name).blocks_by_name
    ]
    rules += risk_gates.paths() if risk_gates else []
    if default.blocked or not rules:
        return default
    why = f"{' or '.join(rules)} may apply to it, and {_NO_INVENTORY}"
    return Admission(False, "policy_default", default.rule_paths or tuple(rules), why, is_open=True)


def _by_name_alone(
    selector: Selector, bundle: Bundle, admission: AdmissionPolicy | None, risk_gates: RiskGates | None
) -> Admission:
    """Any server of that name may be meant. A tool's name can imitate another server's, so it admits nothing."""
    answers = [_judge(subject, admission, risk_gates) for subject in bundle.servers_called(selector.name)]
    refusal = next((answer for answer in answers if answer.blocked), None)
    if not selector.name:
        default = _by_default(selector, admission, "the call names no server")
        if refusal is None or default.blocked:
            return default
        why = "the call names no server, and one of them is blocked"
        return Admission(False, "policy_default", refusal.rule_paths, why, is_open=True)
    if refusal is not None:
        return refusal
    if answers and selector.source == _NAMED:
        return answers[0]
    return _by_default(selector, admission, "its server is not known")


def _judge(subject: Subject, admission: AdmissionPolicy | None, risk_gates: RiskGates | None) -> Admission:
    listed = _by_lists(subject.component, admission)
    objections = risk_gates.objections(subject) if risk_gates else {}
    if not objections:
        return listed
    if listed.blocked:
        return replace(listed, rule_paths=(*listed.rule_paths, *objections))
    return Admission(True, "policy_blocked", tuple(objections), next(iter(objections.values())))


def _by_lists(component: Component, admission: AdmissionPolicy | None) -> Admission:
    name = _CATEGORIES.get(component.kind)
    if admission is None or name is None:
        return _UNGOVERNED
    category = admission.category(name)
    keys = [component.name, component.marketplace_digest] if name == "plugins" else [component.launch_digest]
    if place := category.match(keys):
        state, position = place
        path, why = f"{state}[{position}]", f"it is on the list of {state} {name}"
    else:
        state = category.default
        path, why = "default", f"{name} are {state} by default"
    blocked = state == "blocked"
    code: Literal["policy_blocked", "policy_allowed"] = "policy_blocked" if blocked else "policy_allowed"
    return Admission(blocked, code, (f"admission.{name}.{path}",), why)


def _by_default(selector: Selector, admission: AdmissionPolicy | None, cause: str) -> Admission:
    if admission is None:
        return Admission(False, "policy_default", (), cause)
    name = _likely_category(selector)
    state = admission.category(name).default
    why = f"{cause}, and {name} are {state} by default"
    return Admission(state == "blocked", "policy_default", (f"admission.{name}.default",), why)


def _likely_category(selector: Selector) -> CategoryName:
    if selector.kind == "mcp_tool":
        return "plugins" if selector.source == "plugin" else "mcps"
    return "plugins" if selector.kind == "plugin_agent" or ":" in selector.name else "skills"
