import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.support.outcomes import reached, reaches
from wardstream.policy.admission import AdmissionPolicy, RiskGates
from wardstream.topics.validation import describe

OPEN = {name: {"default": "allowed"} for name in ("mcps", "plugins", "skills")}


def fault(model, document):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(document)
    return describe(raised.value, model)


@pytest.mark.parametrize(
    ("category", "lists", "start"),
    [
        ("skills", "blocked: []", "skills.blocked: unknown key"),
        ("skills", "default: deny", "skills.default: should be 'allowed' or 'blocked'"),
        ("mcps", "blocked: null", "mcps.blocked: should be a valid list"),
        ("mcps", "blocked: [{name: x}]", "mcps.blocked[0].name: unknown key"),
        ("mcps", "blocked: [{}]", "mcps.blocked[0]: give exactly one"),
        ("mcps", "blocked: [{command: [a], url: 'https://a'}]", "mcps.blocked[0]: give exactly one"),
        ("mcps", "blocked: [{command: npx x}]", "mcps.blocked[0].command: should be a valid list"),
        ("mcps", "blocked: [{command: []}]", "mcps.blocked[0].command: list should have at least 1"),
        ("mcps", "blocked: [{command: [a, '']}]", "mcps.blocked[0].command[1]: must not be empty"),
        ("mcps", "blocked: [{command: [a, 80]}]", "mcps.blocked[0].command[1]: must be a string"),
        ("mcps", "blocked: [{url: a.example}]", "mcps.blocked[0].url: must be a URL"),
        ("mcps", "blocked: [{url: 'https://a:x/'}]", "mcps.blocked[0].url: must have a valid host"),
        ("mcps", "blocked: [{url: 'https://a/ '}]", "mcps.blocked[0].url: must not start or end"),
        ("mcps", "blocked: [{url: 'https://a/${B}'}]", "mcps.blocked[0].url: must not hold"),
        ("mcps", "{allowed: [{command: [a]}], blocked: [{command: [a]}]}", "mcps: blocked[0] is the same"),
        ("plugins", "allowed: [{plugin: kit@}]", "plugins.allowed[0].plugin: must be name@marketplace"),
        ("plugins", "allowed: [{marketplace: acme/plugins}]", "plugins.allowed[0].marketplace: must be an"),
        (
            "plugins",
            "allowed: [{marketplace: 'https://a/b#c'}]",
            "plugins.allowed[0].marketplace: must have no",
        ),
        (
            "plugins",
            "allowed: [{marketplace: 'https://me@github.com/a/b'}]",
            "plugins.allowed[0].marketplace:",
        ),
        (
            "plugins",
            "allowed: [{marketplace: 'https://github.com/a/b.git'}, {marketplace: 'http://github.com/a/b/'}]",
            "plugins: allowed[1] is the same target as allowed[0]",
        ),
    ],
)
def test_a_fault_in_admission_names_its_path(category, lists, start):
    document = OPEN | {category: OPEN[category] | yaml.safe_load(lists)}
    assert fault(AdmissionPolicy, document).startswith(start)


def test_every_category_is_required():
    assert (
        fault(AdmissionPolicy, {"mcps": OPEN["mcps"], "plugins": OPEN["plugins"]}) == "skills: field required"
    )


@pytest.mark.parametrize(
    ("gates", "start"),
    [
        ("vulnerabilities: {}", "vulnerabilities: give"),
        ("vulnerabilities: {ids: []}", "vulnerabilities: give"),
        ("vulnerabilities: {severity_at_least: moderate}", "vulnerabilities.severity_at_least: should be"),
        ("vulnerabilities: {severity: high}", "vulnerabilities.severity: unknown key"),
        ("vulnerabilities: {ids: [GO-2024-1]}", "vulnerabilities.ids[0]: must be"),
        ("posture: {rules: []}", "posture.rules: list should have at least 1"),
        ("posture: {rules: [insecure-transport]}", "posture.rules[0]: should be"),
    ],
)
def test_a_fault_in_a_gate_names_its_path(gates, start):
    assert fault(RiskGates, yaml.safe_load(gates)).startswith(start)


def test_gates_survive_a_dump():
    gates = RiskGates.model_validate({"vulnerabilities": {"severity_at_least": "HIGH"}})
    assert gates.vulnerabilities.severity_at_least == "high"
    assert RiskGates.model_validate(gates.model_dump()) == gates


PIECES = st.sampled_from(
    ["https://", "git@", "github.com", "a", "/", ":", "[", "@", ".git", "?", " ", "\ud800"]
)
TEXTS = st.lists(PIECES, max_size=6).map("".join) | st.just("https://github.com/a/b")


@reaches(read=20, refused=100)
@settings(max_examples=300)
@given(st.sampled_from(["url", "command", "plugin", "marketplace"]), TEXTS)
def test_a_target_is_refused_with_its_path_or_survives_a_dump(key, text):
    category = "mcps" if key in ("url", "command") else "plugins"
    document = OPEN | {
        category: {"default": "blocked", "allowed": [{key: [text] if key == "command" else text}]}
    }
    try:
        policy = AdmissionPolicy.model_validate(document)
    except ValidationError as error:
        assert describe(error, AdmissionPolicy).startswith(f"{category}.allowed[0].{key}")
        reached("refused")
    else:
        assert AdmissionPolicy.model_validate(policy.model_dump()) == policy
        reached("read")
