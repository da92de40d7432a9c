"""Commands with no service running, as real processes."""

import json
import subprocess
import sys

from wardstream.gateway.tokens import Tokens

READ = json.dumps({"session_id": "s", "action_type": "read"})


def ask(deployment, command, *options, **body):
    return json.loads(deployment.succeed(command, *options, "--json", json.dumps(body)))


def test_a_gate_loads_no_model_and_no_clickhouse(fresh):
    fresh.configure({"classifier": {"model": "no.such:factory"}})
    command = [sys.executable, "-X", "importtime", "-m", "wardstream", "gate", "--json", READ]
    result = subprocess.run(command, env=fresh.environment, capture_output=True, text=True, check=True)
    assert json.loads(result.stdout)["recommendation"] == "allow"
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "wardstream.service.local.one_shot" in imported
    assert not imported & {"onnxruntime", "chdb", "clickhouse_connect", "faust", "fastapi"}
    assert "no.such" in fresh.fail("health")


def test_marks_last_and_only_an_approver_answers_a_grave_prompt(fresh):
    fresh.succeed(
        "classify",
        "--text-file",
        "-",
        "--json",
        '{"session_id": "s", "channel_type": "tool_result"}',
        stdin="score=1",
    )
    call = {"session_id": "s", "tool": "send_email", "arguments": {}}
    held = json.loads(fresh.run("gate", "--json", json.dumps(call)).stdout)
    assert (held["recommendation"], held["elevated_scrutiny"]) == ("prompt_user", True)

    answer = {"session_id": "s", "approval_id": held["approval_id"], "decision": "approve"}
    fresh.environment["WARDSTREAM_TOKEN"] = fresh.token("admin")
    assert "relay_refused" in fresh.fail("confirm", "--json", json.dumps(answer))
    fresh.environment["WARDSTREAM_TOKEN"] = fresh.token("agent")
    assert "forbidden" in fresh.fail("approvals", "approve", held["approval_id"])
    del fresh.environment["WARDSTREAM_TOKEN"]
    assert fresh.succeed("approvals", "approve", held["approval_id"]) == "Approved this once.\n"
    assert json.loads(fresh.succeed("confirm", "--status", held["approval_id"]))["status"] == "approved"


def test_clawstrike_bodies_work_with_their_file(fresh, tmp_path):
    fresh.home.config.unlink()
    file = tmp_path / "clawstrike.yaml"
    file.write_text("clawstrike: {mode: skill, action_gating: {allowlist_learning: true}}")
    body = {"action_description": "List files", "action_type": "shell_exec", "session_id": "s"}
    body |= {"source_id": "me", "channel_type": "owner_dm"}
    result = fresh.run("gate", "--config", str(file), "--json", json.dumps(body))
    assert json.loads(result.stdout)["recommendation"] == "prompt_user"
    assert result.stderr.count("ClawStrike keys") == 1
    learned = ask(fresh, "confirm", "--config", str(file), decision="aa", **body)
    assert [row["rule_id"] for row in json.loads(fresh.succeed("allowlist", "list", "--json"))] == [
        learned["allowlist_rule_id"]
    ]
    again = ask(fresh, "gate", "--config", str(file), **body)
    assert (again["recommendation"], again["policy_revision"]) == ("allow", 1)


def test_check_runs_a_file_as_the_agent_that_the_token_is_bound_to(fresh, tmp_path):
    fresh.environment["WARDSTREAM_TOKEN"] = Tokens(fresh.home).create("mail", "agent", "mailer")
    events, output = tmp_path / "events.jsonl", tmp_path / "verdicts.jsonl"
    events.write_text(f'{READ}\n{{"text": "score=1", "session_id": "s", "channel_type": "owner_dm"}}')
    assert fresh.succeed("check", str(events), "--output", str(output)).splitlines() == [
        "2 events checked",
        "  classify: 1 block",
        "  gate: 1 allow",
    ]
    assert [json.loads(line)["agent_id"] for line in output.read_text().splitlines()] == ["mailer"] * 2
