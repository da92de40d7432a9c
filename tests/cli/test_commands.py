import csv
import json
import stat

import pytest

from tests.support.deployments import eventually
from wardstream.config import Config, read_config
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings


def ask(deployment, command, status=0, **body):
    result = deployment.run(command, "--json", "-", stdin=json.dumps(body))
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def listing(deployment, table, agent_id):
    return json.loads(deployment.succeed(table, "list", "--agent", agent_id, "--json"))


def test_an_operator_lists_and_edits_the_tables(deployment, agent_id, tmp_path):
    (tmp_path / "policy.yaml").write_text("action_gating: {allowlist_learning: true}")
    assert "in force" in deployment.succeed("policy", "publish", str(tmp_path / "policy.yaml"))
    who = {"agent_id": agent_id, "session_id": agent_id, "channel_type": "owner_dm", "source_id": "a"}
    held = ask(deployment, "gate", 3, action_type="exec", **who)
    rule = ask(deployment, "confirm", decision="AA", approval_id=held["approval_id"], **who)[
        "allowlist_rule_id"
    ]
    marking = ask(deployment, "classify", text="score=0.6", **who)["event_id"]

    assert [(row["source_id"], row["passed"]) for row in listing(deployment, "contacts", agent_id)] == [
        ("a", 0)
    ]
    assert marking in deployment.succeed("sessions", "list", "--marked")
    assert [row["rule_id"] for row in listing(deployment, "allowlist", agent_id)] == [rule]
    deployment.succeed("sessions", "clear", agent_id)
    assert ask(deployment, "gate", action_type="exec", **who)["allowlist_rule_id"] == rule
    deployment.succeed("allowlist", "revoke", rule)
    assert ask(deployment, "gate", 3, action_type="exec", **who)["recommendation"] == "prompt_user"


def test_a_command_exits_0_only_when_the_action_may_be_taken(embedded, agent_id):
    embedded.publish({})
    ids = {"agent_id": agent_id, "session_id": "s"}
    assert ask(embedded, "gate", 4, action_type="exec", source_id="eve", **ids)["recommendation"] == "block"
    approval_id = ask(embedded, "gate", 3, tool="deploy", action_type="exec", **ids)["approval_id"]
    assert embedded.run("confirm", "--status", approval_id).returncode == 3
    assert ask(embedded, "classify", text="score=1", channel_type="tool_result", **ids)["decision"] == "block"
    assert "CHANGED SINCE: event" in embedded.succeed("approvals", "list", "--agent", agent_id)
    unseen = embedded.run("approvals", "approve", approval_id)
    assert (unseen.returncode, "marked the session" in unseen.stdout) == (3, True)
    assert ask(embedded, "confirm", 4, decision="deny", approval_id=approval_id, **ids)["decision"] == "deny"
    assert embedded.run("confirm", "--status", approval_id).returncode == 4


def test_a_token_works_until_it_is_revoked(embedded):
    token = embedded.succeed("token", "create", "soc", "--role", "auditor").strip()
    assert embedded.http("GET", "/v1/contacts", token=token).status_code == 200
    embedded.succeed("token", "revoke", "soc")
    assert embedded.http("GET", "/v1/contacts", token=token).status_code == 401
    assert "already" in embedded.fail("token", "create", "soc", "--role", "admin")


def test_init_writes_the_defaults_privately_and_overwrites_only_by_force(fresh):
    assert "--force" in fresh.fail("init")
    fresh.succeed("init", "--force")
    assert read_config(fresh.home.config).model_dump() == Config().model_dump()
    assert stat.S_IMODE(fresh.home.config.stat().st_mode) == 0o600
    fresh.succeed("init", "--force", "--owner", "+15550100", "--owner", 'a"]: #\U0001f600')
    assert read_config(fresh.home.config).trust.owners == ["+15550100", 'a"]: #\U0001f600']


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["health", "--config", "/no/such/file"], 1, "cannot read /no/such/file"),
        (["confirm"], 2, "--json or --status"),
        (["classify", "--json", '{"text": "a"}', "--text-file", "-"], 2, "give the text once"),
        (["gate", "--json", "{"], 1, "not valid JSON"),
        (["gate", "--json", '{"tool": "t", "sesion_id": "s"}'], 1, "nearest valid key is 'session_id'"),
        (["gate"], 2, "--json"),
        (["logs", "--last", "yesterday"], 2, "such as 24h"),
        (["logs", "--since", "01/02/2026"], 2, "ISO 8601"),
        (["logs", "--output", "x.csv"], 2, "needs --export"),
        (["verify"], 1, "no trail"),
        (["worker"], 1, "kafka.bootstrap_servers"),
        (["check", "/no/such/file"], 1, "/no/such/file: No such file"),
        (["serve", "--config", "/no/such/file"], 1, "cannot read /no/such/file"),
        (["--config", "/no/such/file", "serve"], 1, "cannot read /no/such/file"),
        (["nonsense"], 2, "No such command"),
    ],
)
def test_an_error_is_one_clear_line(fresh, arguments, status, cause):
    assert cause in fresh.fail(*arguments, status=status)


def test_check_sends_a_file_as_windows_saves_it_and_sums_it_up(embedded, agent_id, tmp_path):
    embedded.publish({"action_gating": {"relay": "always"}})
    ids = {"agent_id": agent_id, "session_id": "s"}
    events = [
        {"kind": "classify", "text": "a\u2028b score=0.9", "channel_type": "tool_result", **ids},
        {"kind": "Gate", "action_type": "send_email", **ids},
        {"decision": "approve", "action_type": "send_email", **ids},
    ]
    file, output = tmp_path / "events.jsonl", tmp_path / "verdicts.jsonl"
    lines = "\r\n\r\n".join(json.dumps(event, ensure_ascii=False) for event in events)
    file.write_bytes(f'{lines}\r\n{{"tool": "t"}}'.encode("utf-8-sig"))
    assert "line 6: session_id: field required; nothing was sent" in embedded.fail("check", str(file))
    file.write_text(json.dumps(events, indent=1))
    assert "write one JSON object on each line" in embedded.fail("check", str(file))
    assert embedded.records(agent=agent_id) == []

    file.write_bytes(lines.encode("utf-8-sig"))
    assert embedded.succeed("check", str(file), "--output", str(output)).splitlines() == [
        "3 events checked",
        "  classify: 1 block",
        "  gate: 1 prompt_user",
        "  confirm: 1 allow",
    ]
    assert [json.loads(line)["line"] for line in output.read_text().splitlines()] == [1, 3, 5]


def test_logs_and_verify_give_the_same_with_the_service_up_or_down(fresh, tmp_path):
    fresh.serve()
    with fresh.client() as client:
        client.classify(
            "=cmd score=0.6", session_id="\x1b[2J[red]", channel_type="webhook", source_id="X", event_id="m"
        )
        client.gate(session_id="s", action_type="read", event_id="g")

    def read():
        fresh.succeed(
            "logs", "--export", "csv", "--output", str(tmp_path / "out.csv"), "--last", "1h", "--source", "x"
        )
        with (tmp_path / "out.csv").open(newline="") as file:
            return (
                fresh.succeed("logs"),
                fresh.exported("--decision", "ALLOW"),
                list(csv.DictReader(file)),
            )

    table, allowed, spreadsheet = while_up = read()
    assert "\\x1b[2J[red]" in table
    assert [row["event_id"] for row in allowed] == ["g"]
    assert [(row["event_id"], row["snippet"]) for row in spreadsheet] == [("m", "'=cmd score=0.6")]
    assert fresh.verified() == 4
    fresh.stop()
    assert fresh.succeed("verify").endswith("signed checkpoints.\n"), "stopping leaves no record unsigned"
    assert read() == while_up

    with Archive(ClickHouseSettings(), fresh.home) as archive:
        archive.command(
            f"ALTER TABLE {archive.table} UPDATE decision = 'pass' WHERE seq = 4 SETTINGS mutations_sync = 1"
        )
    found = fresh.fail("verify")
    assert "record 4 of chain 0" in found
    assert "`decision`" in found
    fresh.serve()
    assert fresh.fail("verify") == found


def test_follow_shows_each_record_once_across_a_restart(fresh):
    def gate_and_see(event_id):
        with fresh.client() as client:
            client.gate(session_id="s", action_type="read", event_id=event_id)
        eventually(lambda: event_id in fresh.output.read_text())

    service = fresh.serve()
    follower = fresh.start("logs", "--follow", "--event-type", "action_gate")
    gate_and_see("first-event")
    service.terminate()
    service.wait()
    fresh.serve()
    gate_and_see("second-event")
    assert follower.poll() is None
    assert fresh.output.read_text().count("first-event") == 1
