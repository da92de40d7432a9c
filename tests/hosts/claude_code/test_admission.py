"""From configuration files on the agent's machine, through the hook, to the trail."""

import json

import pytest

from tests.hosts.claude_code.inventory.machines import record
from tests.support.deployments import eventually
from tests.support.osv import names_asked, running_osv
from wardstream.gateway.tokens import Tokens
from wardstream.topics.components import Bundle

NOTES = {"command": "npx", "args": ["-y", "notes-mcp@1.2.0"], "env": {"TOKEN": "hunter2"}}
OTHER = {"command": "npx", "args": ["-y", "other-mcp@1.0.0"]}
CLOSED = {
    "version": 1,
    "admission": {
        "mcps": {"default": "blocked", "allowed": [{"command": ["npx", "-y", "notes-mcp@1.2.0"]}]},
        "plugins": {"default": "blocked"},
        "skills": {"default": "blocked"},
    },
}


def configure(host, **servers):
    (host.project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))


def use(host, name, *flags):
    return host.call(
        f"mcp__{name}__find", {"q": "private"}, *flags, mcp_server={"name": name, "source": "project"}
    )


@pytest.fixture
def closed(host):
    configure(host, notes=NOTES, other=OTHER)
    host.deployment.publish(CLOSED)
    assert host.run("hooks", "install", "--advisories", "none").returncode == 0
    return host


def test_the_hook_gathers_evidence_by_itself_and_again_when_the_configuration_changes(closed):
    host = closed
    assert use(host, "notes") == "deny"
    eventually(lambda: use(host, "notes") is None)
    assert use(host, "other") == "deny"
    assert host.call("mcp__notes__find", {"q": 1}) == "deny"  # The name alone shows nothing.
    blocked = host.records(decision="block")[-2]
    assert (blocked["rule_id"], json.loads(blocked["component"])["name"]) == (
        "admission.mcps.default",
        "other",
    )
    assert host.status()["evidence_age_seconds"] < 600

    configure(host, notes=OTHER)
    eventually(lambda: use(host, "notes") == "deny")
    assert b"hunter2" not in b"".join(
        path.read_bytes() for path in host.deployment.home.path.glob("decisions.*")
    )


def test_a_failed_gathering_keeps_the_last_evidence_and_other_credentials_revive_none(closed, agent_id):
    host = closed
    assert host.run("hooks", "refresh").returncode == 0
    records = host.project / "osv.zip"
    assert b"does not exist" in host.run("hooks", "install", "--advisories", str(records)).stderr
    records.write_text("not a zip")
    assert host.run("hooks", "install", "--advisories", str(records)).returncode == 0
    assert host.run("hooks", "refresh").returncode == 1
    assert "not refreshed" in " ".join(host.status()["problems"])
    assert use(host, "notes") is None

    host.environment["WARDSTREAM_TOKEN"] = Tokens(host.deployment.home).create(agent_id, "agent")
    assert host.status()["evidence_age_seconds"] is not None
    assert use(host, "notes") == "deny"
    del host.environment["WARDSTREAM_TOKEN"]
    assert use(host, "notes") == "deny"


def test_a_server_is_known_in_a_prompt_and_in_a_call_too_deep_to_parse(closed):
    assert closed.run("hooks", "refresh").returncode == 0
    server = {"mcp_server": {"name": "notes", "source": "project"}}
    assert (
        closed.event("UserPromptExpansion", expansion_type="mcp_prompt", command_name="p", **server) is None
    )
    deep = json.dumps(
        {"tool_input": "DEEP", "session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "t", **server}
    )
    assert (
        closed.raw(deep.replace('"DEEP"', '{"]": [' * 5000 + "]}" * 5000).encode(), "--send", "selectors")
        is None
    )
    assert closed.call("ReadMcpResourceTool", {"server": "other"}) == "deny"


def test_a_typed_command_is_admitted_or_blocked_on_the_record(closed):
    typed = {"expansion_type": "slash_command", "command_name": "ship", "prompt": "/ship private"}
    assert "admission.skills.default" in closed.event("UserPromptExpansion", **typed)["reason"]
    assert (
        closed.call("Skill", {"skill": "ship"})
        == closed.call("Agent", {"subagent_type": "kit:helper"})
        == "deny"
    )
    assert closed.call("Agent", {"subagent_type": "general-purpose"}) is None
    assert [row["rule_id"] for row in closed.records(decision="block")] == [
        f"admission.{name}.default" for name in ("skills", "skills", "plugins")
    ]
    closed.deployment.publish({})
    assert closed.event("UserPromptExpansion", **typed) is None


def test_with_selectors_only_names_alone_are_sent(closed):
    closed.flags += ["--send", "selectors"]
    assert closed.event("UserPromptSubmit", prompt="private") is None
    assert closed.bash("git push --force private") is None
    assert closed.result("Bash", {"stdout": "private score=0.99"}) is None
    assert use(closed, "other") == "deny"
    (row,) = closed.records()
    assert row["kind"] == "admission"
    assert "private" not in json.dumps(row)


def test_evidence_is_replaced_only_by_newer_evidence_and_is_replayed(deployment, agent_id, tmp_path):
    deployment.publish(CLOSED)
    since = deployment.records(newest=1)[0]["time"]
    bundle = Bundle(inventory_digest="0" * 64).model_dump()
    ids = {"agent_id": agent_id, "scope": "here"}
    sent = [
        deployment.http("POST", "/v1/evidence", {**ids, "generation": number, "bundle": bundle})
        for number in (2, 1)
    ]
    assert [answer.status_code for answer in sent] == [200, 409]
    held = deployment.http("POST", "/v1/evidence/status", ids).json()["evidence"]
    asked = {
        "agent_id": agent_id,
        "session_id": "s",
        "component": {"kind": "skill", "name": "x", "scope": "here"},
    }
    assert deployment.http("POST", "/v1/admit", asked).json()["admission"]["evidence"] == held["digest"]
    deployment.http("POST", "/v1/gate", asked | {"tool": "Skill"}).raise_for_status()
    (tmp_path / "open.yaml").write_text("trust: {}")
    assert "2 block -> allow" in deployment.succeed(
        "policy", "replay", str(tmp_path / "open.yaml"), "--since", since
    )


LISTED = {
    "version": 1,
    "admission": {
        "mcps": {"default": "allowed", "blocked": [{"command": ["npx", "-y", "other-mcp@1.0.0"]}]},
        "plugins": {"default": "allowed"},
        "skills": {"default": "allowed"},
    },
}


@pytest.mark.parametrize("send", ["all", "selectors"])
def test_a_server_is_asked_about_until_an_inventory_has_it(host, send):
    host.flags += ["--send", send]
    configure(host, notes=NOTES, other=OTHER)
    host.deployment.publish(LISTED)
    assert use(host, "other") == "ask"
    eventually(lambda: use(host, "other") == "deny")
    host.run("hooks", "install", "--advisories", "none")
    assert host.run("hooks", "refresh").returncode == 0
    configure(host, notes=NOTES, added=OTHER)
    assert [use(host, name) for name in ("added", "notes", "never-configured")] in (
        ["ask", None, None],
        ["deny", None, None],
    )


def test_a_servers_resources_and_prompts_share_its_answer(host):
    configure(host, notes=NOTES, other=OTHER)
    host.run("hooks", "install", "--advisories", "none")
    for policy in (LISTED, CLOSED):
        host.deployment.publish(policy)
        assert host.run("hooks", "refresh").returncode == 0
        for tool in ("ReadMcpResourceTool", "ReadMcpResourceDirTool", "ListMcpResourcesTool"):
            assert [host.call(tool, {"server": name}) for name in ("notes", "other")] == [None, "deny"]
        allowed, blocked = (
            host.event("UserPromptExpansion", expansion_type="mcp_prompt", command_name=f"mcp__{name}__brief")
            for name in ("notes", "other")
        )
        assert (allowed, blocked["decision"]) == (None, "block")


def test_the_advisory_service_is_asked_only_while_a_gate_needs_it(host):
    configure(host, notes=NOTES, clean={"command": "npx", "args": ["clean-mcp@1.0.0"]})
    posture = {"posture": {"rules": ["openaca-posture-insecure-transport"]}}
    with running_osv(record()) as osv:
        host.environment["no_proxy"] = "127.0.0.1"
        host.flags = ["--advisories", osv.url]
        assert host.run("hooks", "install", *host.flags).returncode == 0
        for policy in ({}, LISTED, LISTED | {"risk_gates": posture}):
            host.deployment.publish(policy)
            assert host.run("hooks", "refresh").returncode == 0
        assert (use(host, "notes"), osv.batches) == (None, [])

        osv.answering.clear()
        host.deployment.publish(LISTED | {"risk_gates": {"vulnerabilities": {"severity_at_least": "high"}}})
        assert [use(host, name) for name in ("notes", "clean")] == ["deny", "deny"]
        osv.answering.set()
        eventually(lambda: use(host, "clean") is None)
        assert (use(host, "notes"), names_asked(osv)) == ("deny", {"notes-mcp", "clean-mcp"})

        host.deployment.publish(LISTED)
        osv.batches.clear()
        assert host.run("hooks", "refresh").returncode == 0
        assert (use(host, "notes"), osv.batches) == (None, [])
