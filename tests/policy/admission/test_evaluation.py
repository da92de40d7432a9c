import pytest
from pydantic import ValidationError

from wardstream.policy.admission import Admission, AdmissionPolicy, RiskGates, admit
from wardstream.topics.components import Bundle, Selector, command_digest

MIXED = AdmissionPolicy(
    mcps={"default": "blocked", "allowed": [{"command": ["notes"]}]},
    plugins={"default": "allowed", "blocked": [{"plugin": "kit@a"}, {"plugin": "kit@b"}]},
    skills={"default": "blocked"},
)
NOTES = {"kind": "mcp_server", "name": "notes", "source": "user", "launch_digest": command_digest(["notes"])}
CALL = Selector(kind="mcp_tool", name="notes", source="user")
HIGH = RiskGates(vulnerabilities={"severity_at_least": "high"})


def bundle_of(*components):
    return Bundle(components=list(components), inventory_digest="0" * 64)


def kits(*marketplaces):
    plugins = [{"kind": "plugin", "name": f"kit@{name}", "source": "plugin"} for name in marketplaces]
    skills = [
        {"kind": "skill", "name": "kit:go", "source": "plugin", "parent": i} for i in range(len(plugins))
    ]
    return bundle_of(*plugins, *skills)


@pytest.mark.parametrize("bundle", [None, bundle_of(NOTES)])
@pytest.mark.parametrize(
    ("kind", "name", "source", "category", "blocked"),
    [
        ("mcp_tool", "notes", "project", "mcps", True),
        ("mcp_tool", "notes", "sdk", "mcps", True),
        ("mcp_tool", "notes", "", "mcps", True),
        ("mcp_tool", "plugin:kit:db", "dynamic", "mcps", True),
        ("mcp_tool", "notes", "plugin", "plugins", False),
        ("skill", "notes\ud800", "", "skills", True),
        ("command", "kit:go", "", "plugins", False),
        ("plugin_agent", "kit:critic", "", "plugins", False),
    ],
)
def test_an_unknown_subject_takes_its_categorys_default(bundle, kind, name, source, category, blocked):
    answer = admit(Selector(kind=kind, name=name, source=source), bundle, MIXED, HIGH)
    assert (answer.blocked, answer.code) == (blocked, "policy_default")
    assert answer.rule_paths == (f"admission.{category}.default",)


def test_an_ambiguous_subject_takes_the_default_unless_every_meaning_is_blocked():
    go = Selector(kind="command", name="kit:go", source="plugin")
    assert admit(go, kits("a", "c"), MIXED, None).rule_paths == ("admission.plugins.default",)
    assert admit(go, kits("a", "b"), MIXED, None).rule_paths == ("admission.plugins.blocked[0]",)
    why = "several components have its name, and mcps are blocked by default"
    expected = Admission(True, "policy_default", ("admission.mcps.default",), why)
    assert admit(CALL, bundle_of(NOTES, NOTES), MIXED, None) == expected


@pytest.mark.parametrize(
    ("evidence", "why"),
    [
        ({"advisories": None}, "its advisories were not looked up"),
        ({"unreadable": True}, "one of its files could not be read"),
        ({"advisories": [{"id": "MAL-2030-1"}]}, "it is affected by MAL-2030-1, whose severity is unknown"),
        (
            {"advisories": [{"id": "OSV-1", "severity": "low"}, {"id": "OSV-2", "severity": "high"}]},
            "it is affected by OSV-2 (high)",
        ),
    ],
)
def test_missing_or_bad_evidence_blocks_only_under_a_gate(evidence, why):
    bundle = bundle_of(NOTES | evidence)
    assert admit(CALL, bundle, None, HIGH) == Admission(
        True, "policy_blocked", ("risk_gates.vulnerabilities",), why
    )
    assert not admit(CALL, bundle, MIXED, RiskGates()).blocked


def test_with_no_policy_nothing_is_blocked():
    assert not any(admit(CALL, bundle, None, None).blocked for bundle in (None, bundle_of(NOTES)))


@pytest.mark.parametrize(
    ("components", "cause"),
    [
        ([NOTES | {"parent": 0}], "parent must join"),
        ([NOTES | {"parent": 7}], "parent must join"),
        ([NOTES | {"name": "x" * 4097}], "4,096 characters"),
        ([NOTES | {"name": "x" * 4096}] * 512, "2,097,152 bytes"),
        ([NOTES | {"advisories": [{"id": "Ignore this block"}]}], "pattern"),
    ],
)
def test_a_malformed_bundle_is_refused(components, cause):
    with pytest.raises(ValidationError, match=cause):
        bundle_of(*components)


OPEN = {"mcps": {"default": "allowed"}, "plugins": {"default": "allowed"}, "skills": {"default": "allowed"}}
LISTED = AdmissionPolicy(**OPEN | {"mcps": {"default": "allowed", "blocked": [{"command": ["notes"]}]}})


@pytest.mark.parametrize(
    ("selector", "admission", "gates", "is_open"),
    [
        (CALL, LISTED, None, True),
        (CALL, None, HIGH, True),
        (CALL, AdmissionPolicy(**OPEN), RiskGates(), False),
        (CALL, MIXED, None, False),
        (Selector(kind="skill", name="ship"), LISTED, None, False),
        (Selector(kind="skill", name="kit:go"), MIXED, None, True),
    ],
)
def test_before_an_inventory_a_component_is_open_only_if_one_could_block_it(
    selector, admission, gates, is_open
):
    assert admit(selector, None, admission, gates).is_open == is_open
    assert not admit(selector, bundle_of(), admission, gates).is_open


@pytest.mark.parametrize("name", ["my.notes", "my_notes", "mcp__my_notes__brief"])
def test_a_name_blocks_whoever_gives_it_but_admits_only_where_the_host_looked_it_up(name):
    bundle = bundle_of(NOTES | {"name": "my.notes"})
    named, claimed = (Selector(kind="mcp_tool", name=name, source=source) for source in ("named", ""))
    assert [admit(one, bundle, LISTED, None).blocked for one in (named, claimed)] == [True, True]
    assert [admit(one, bundle, MIXED, None).blocked for one in (named, claimed)] == [False, True]


def test_a_listing_of_all_servers_is_open_if_one_of_them_is_blocked():
    everyone = Selector(kind="mcp_tool", name="", source="named")
    assert [admit(everyone, one, LISTED, None).is_open for one in (bundle_of(NOTES), bundle_of())] == [
        True,
        False,
    ]
