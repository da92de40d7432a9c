"""OpenACA's behaviour, case by case: from real files, through the gathering process, to `admit`."""

import pytest
import yaml

from tests.hosts.claude_code.inventory.machines import CRITICAL_VECTOR, DATABASE, NOTES, record, skill, write
from wardstream.policy.admission import AdmissionPolicy, RiskGates, admit
from wardstream.topics.components import Bundle, Selector
from wardstream.topics.encoding import parse_object, to_json

CLOSED = yaml.safe_load("""
mcps:
  default: blocked
  allowed: [{command: [npx, -y, notes-mcp@1.2.0]}, {url: "https://wiki.example.com/mcp"}]
  blocked: [{command: [npx, -y, db-mcp@2.0.0]}]
plugins:
  default: blocked
  allowed: [{marketplace: "https://github.com/acme/plugins.git"}]
  blocked: [{plugin: legacy@acme}]
skills: {default: blocked}
""")
OPEN = {name: {"default": "allowed"} for name in ("mcps", "plugins", "skills")}
ADVISORY_GATE = {"vulnerabilities": {"severity_at_least": "high", "ids": ["CVE-2030-1001"]}}
POSTURE_GATE = {
    "posture": {"rules": ["openaca-posture-insecure-transport", "openaca-posture-mutable-install-reference"]}
}
VULNERABLE = (True, "risk_gates.vulnerabilities")
KIT_SERVER = ("mcp_tool", "plugin:kit:db", "plugin")


def server(name):
    return "mcp_tool", name, "project"


@pytest.fixture
def furnished(machine):
    wiki = "https://wiki.example.com/mcp"
    machine.servers(
        notes=NOTES,
        with_env=NOTES | {"env": {"A": "b"}},
        without_y={"command": "npx", "args": ["notes-mcp@1.2.0"]},
        absolute=NOTES | {"command": "/usr/bin/npx"},
        fixed={"command": "npx", "args": ["-y", "notes-mcp@1.3.0"]},
        unpinned={"command": "npx", "args": ["-y", "notes-mcp"]},
        wiki={"type": "http", "url": wiki},
        slash={"type": "http", "url": f"{wiki}/"},
        query={"type": "http", "url": f"{wiki}?x=1"},
        plain={"type": "http", "url": "http://localhost:9000/mcp"},
    )
    write(machine.config / "skills/tidy/SKILL.md", skill("tidy"))
    write(machine.project / ".claude/commands/ship.md", "Ship it.")
    write(machine.config / "agents/scout.md", skill("scout"))
    contents = {".mcp.json": {"mcpServers": {"db": DATABASE}}, "agents/critic.md": skill("critic")}
    machine.plugin("kit@acme", "acme/plugins", contents)
    machine.plugin("legacy@acme", "acme/plugins", {"commands/old.md": "Old."})
    machine.plugin("toy@other", "other/toys")
    return machine


def judge_of(machine):
    bundle = Bundle.model_validate(parse_object(to_json(machine.gather().bundle.model_dump())))

    def judge(admission, gates, kind, name, source=""):
        selector = Selector(kind=kind, name=name, source=source)
        answer = admit(selector, bundle, AdmissionPolicy(**admission), RiskGates(**gates))
        assert answer.code == ("policy_blocked" if answer.blocked else "policy_allowed")
        return answer.blocked, *(path.removeprefix("admission.") for path in answer.rule_paths)

    return judge


def test_a_closed_policy_admits_only_exact_targets(furnished):
    judge = judge_of(furnished)
    expected = {
        server("notes"): (False, "mcps.allowed[0]"),
        server("with_env"): (False, "mcps.allowed[0]"),
        server("without_y"): (True, "mcps.default"),
        server("absolute"): (True, "mcps.default"),
        server("wiki"): (False, "mcps.allowed[1]"),
        server("slash"): (True, "mcps.default"),
        server("query"): (True, "mcps.default"),
        ("skill", "tidy"): (True, "skills.default"),
        ("command", "ship"): (True, "skills.default"),
        ("plugin_agent", "scout"): (False,),
        ("skill", "kit:review"): (False, "plugins.allowed[0]"),
        ("plugin_agent", "kit:critic"): (False, "plugins.allowed[0]"),
        KIT_SERVER: (False, "plugins.allowed[0]"),
        ("skill", "legacy:review"): (True, "plugins.blocked[0]"),
        ("command", "legacy:old"): (True, "plugins.blocked[0]"),
        ("skill", "toy:review"): (True, "plugins.default"),
    }
    assert {selector: judge(CLOSED, {}, *selector) for selector in expected} == expected


def test_a_marketplace_missing_from_the_settings_matches_nothing(furnished):
    write(furnished.config / "settings.json", furnished.settings | {"extraKnownMarketplaces": {}})
    assert judge_of(furnished)(CLOSED, {}, "skill", "kit:review") == (True, "plugins.default")


def test_a_blocked_marketplace_beats_an_allowed_plugin(furnished):
    lists = {
        "allowed": [{"plugin": "kit@acme"}],
        "blocked": [{"marketplace": "https://github.com/acme/plugins"}],
    }
    admission = OPEN | {"plugins": {"default": "allowed"} | lists}
    assert judge_of(furnished)(admission, {}, "skill", "kit:review") == (True, "plugins.blocked[0]")


def test_ssh_addresses_and_wildcards_are_plain_strings(furnished):
    admission = OPEN | {
        "plugins": {"default": "allowed", "blocked": [{"marketplace": "git@github.com:acme/plugins.git"}]},
        "mcps": {"default": "allowed", "blocked": [{"url": "https://*.example.com/*"}]},
    }
    judge = judge_of(furnished)
    assert judge(admission, {}, "skill", "kit:review") == (False, "plugins.default")
    assert judge(admission, {}, *server("wiki")) == (False, "mcps.default")


@pytest.mark.parametrize(
    ("advisory", "expected"),
    [
        (record(label=None, severity=[{"type": "CVSS_V3", "score": CRITICAL_VECTOR}]), VULNERABLE),
        (record(label="LOW", aliases=["CVE-2030-1001"]), VULNERABLE),
        (record(label="MODERATE"), (False, "mcps.default")),
    ],
    ids=["vector", "alias", "moderate"],
)
def test_the_gate_reads_labels_vectors_and_aliases(furnished, advisory, expected):
    furnished.advisory(advisory)
    assert judge_of(furnished)(OPEN, ADVISORY_GATE, *server("notes")) == expected


def test_a_high_advisory_blocks_affected_and_unpinned_versions_despite_an_allow(furnished):
    furnished.advisory(record())
    judge = judge_of(furnished)
    assert judge(OPEN, ADVISORY_GATE, *server("notes")) == VULNERABLE
    assert judge(OPEN, ADVISORY_GATE, *server("fixed")) == (False, "mcps.default")
    assert judge(OPEN, ADVISORY_GATE, *server("unpinned")) == VULNERABLE
    assert judge(CLOSED, ADVISORY_GATE, *server("notes")) == VULNERABLE
    assert judge(CLOSED, ADVISORY_GATE, *server("unpinned")) == (True, "mcps.default", VULNERABLE[1])


def test_an_advisory_for_one_child_blocks_the_whole_plugin(furnished):
    furnished.advisory(record("db-mcp", "CRITICAL", fixed="3.0.0"))
    judge = judge_of(furnished)
    assert judge(OPEN, ADVISORY_GATE, "skill", "kit:review") == VULNERABLE
    assert judge(OPEN, ADVISORY_GATE, "skill", "toy:review") == (False, "plugins.default")


def test_an_advisory_with_no_severity_blocks_its_component_alone(furnished):
    furnished.advisory(record(label=None, id="MAL-2030-7"))
    judge = judge_of(furnished)
    assert judge(OPEN, ADVISORY_GATE, *server("notes")) == VULNERABLE
    assert judge(OPEN, ADVISORY_GATE, *server("fixed")) == (False, "mcps.default")
    assert judge(OPEN, {"vulnerabilities": {"ids": ["MAL-2030-7"]}}, *server("notes")) == VULNERABLE
    assert judge(OPEN, {"vulnerabilities": {"ids": ["MAL-2030-8"]}}, *server("notes")) == (
        False,
        "mcps.default",
    )


def test_the_posture_gate_blocks_plain_http_and_unpinned_packages(furnished):
    judge = judge_of(furnished)
    assert judge(OPEN, POSTURE_GATE, *server("plain")) == (True, "risk_gates.posture")
    assert judge(OPEN, POSTURE_GATE, *server("unpinned")) == (True, "risk_gates.posture")
    assert judge(OPEN, POSTURE_GATE, *server("notes")) == (False, "mcps.default")
