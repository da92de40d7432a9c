"""No command takes a policy or a pattern in silence and then does something else."""

import json

import pytest

from tests.support.deployments import SCRIPTED, Deployment, eventually

WIRE = {"session_id": "s", "tool": "wire", "arguments": {"amount": 1}}


def blocking(tool):
    return {"rules": [{"id": "r", "outcome": "block", "tool": tool}]}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("running")) as deployment:
        deployment.serve()
        yield deployment


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_text(json.dumps(content))
        return str(tmp_path / name)

    return save


def test_policy_check_refuses_a_dead_rule_and_warns_of_a_doubtful_one(running, saved):
    dead, doubtful = saved("dead.yaml", blocking("Write|Edit")), saved("doubtful.yaml", blocking("bash"))
    for command in (("check",), ("check", "-c"), ("publish",)):
        assert "dead.yaml: rules[0].tool: this is one name" in running.fail("policy", *command, dead)
    result = running.run("policy", "check", doubtful)
    assert (result.returncode, result.stderr[:8]) == (0, "warning:") and "'Bash'" in result.stderr
    assert "not two files" in running.fail("policy", "check", doubtful, "-c", dead, status=2)


def test_the_api_does_the_same(running):
    refused = running.http("POST", "/v1/policy", {"document": blocking("Write|Edit")})
    assert (refused.status_code // 100, refused.json()["error"]["code"]) == (4, "invalid_policy")
    (warning,) = running.http("POST", "/v1/policy", {"document": blocking("bash")}).json()["warnings"]
    assert "did you mean 'Bash'" in warning


def test_serve_refuses_a_dead_rule_at_its_start_and_when_the_file_is_saved(fresh):
    fresh.configure({"classifier": {"model": SCRIPTED}} | blocking("pay, wire"))
    assert "this is one name" in fresh.run("serve", "--port", "0").stderr
    fresh.configure({"classifier": {"model": SCRIPTED}} | blocking(["wire", "bash"]))
    fresh.serve()
    fresh.configure({"classifier": {"model": SCRIPTED}} | blocking("pay|wire"))
    eventually(lambda: "the last valid policy stays: rules[0].tool" in fresh.output.read_text())
    assert fresh.http("POST", "/v1/gate", WIRE).json()["recommendation"] == "block"
    warnings = [line for line in fresh.output.read_text().splitlines() if '"warning"' in line]
    assert ["may protect nothing" in warnings[0], "did you mean 'Bash'" in warnings[1], len(warnings)] == [
        1,
        1,
        2,
    ]


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_file_that_a_running_service_would_ignore_is_refused(running, saved, monkeypatch, is_remote):
    if is_remote:
        monkeypatch.setitem(running.environment, "WARDSTREAM_URL", running.url)
    strict, events = saved("strict.yaml", blocking("wire")), saved("events.jsonl", WIRE)
    running.publish({"trust": {}})
    before = len(running.records(event_type="action_gate"))
    for command in (("check", events), ("gate", "--json", json.dumps(WIRE))):
        assert "its policy is not that of" in running.fail(*command, "-c", strict)
        assert "cannot read" in running.fail(*command, "-c", f"{strict}.gone")
    assert len(running.records(event_type="action_gate")) == before
    running.succeed("policy", "publish", strict)
    assert "gate: 1 block" in running.succeed("check", events, "-c", strict)


def test_a_pattern_where_an_id_belongs_is_refused_unless_it_is_an_id(running, tmp_path):
    for agent in ("day-shift", "odd*"):
        running.http("POST", "/v1/gate", WIRE | {"agent_id": agent}).raise_for_status()
    lists = [(name, "list") for name in ("contacts", "sessions", "allowlist", "approvals")]
    for command in (("logs",), ("export", "--output", str(tmp_path / "out")), *lists):
        assert "not a pattern" in running.fail(*command, "--agent", "day*", status=2)
    assert "not a pattern" in running.fail("logs", "--source", "*@example.com", status=2)
    assert (
        "only * is a wildcard" in running.run("token", "create", "--role", "agent", "--agent", "day?").stderr
    )
    assert [row["agent_id"] for row in running.exported("--agent", "odd*")] == ["odd*"]
