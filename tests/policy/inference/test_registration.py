"""What a registration changes, and what whoever holds an agent's token cannot get by one."""

import time

import pytest

from tests.policy.secrets.test_secrets import SECRETS
from tests.support.core import Core, document_of
from tests.support.definitions import tool
from tests.support.deliveries import delivery, message, policy
from wardstream.config import parse_config
from wardstream.config.drafts import draft_of
from wardstream.errors import Refusal
from wardstream.ledger.records import Head, Record
from wardstream.policy.document import parse_policy
from wardstream.policy.flaws import flaws_of
from wardstream.policy.replay import Replay
from wardstream.policy.state.tables import Tables
from wardstream.streams.decide.batch import Batch
from wardstream.streams.decide.partition import Partition
from wardstream.topics import limits
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.names import Topic

EVE = "eve@example.net"


def exposed(*tools, **config):
    core = Core(**config)
    core.register(*tools)
    core.classify("Write to dana@example.com")
    core.result("A page.")
    return core


def codes(answer):
    return [finding.code for finding in answer.findings]


def test_a_read_is_quiet_once_it_is_registered_and_for_that_agent_only():
    core = exposed(tool("get_stock"))
    assert core.gate("get_stock").recommendation == "allow"
    assert core.gate("get_price").recommendation == "prompt_user"
    assert core.gate("get_stock", agent_id="other").risk_level == "high"
    core.publish(action_gating={"infer_profiles": False})
    assert core.gate("get_stock").recommendation == "prompt_user"


def test_a_written_or_built_in_profile_wins():
    core = Core(tools={"get_*": {"action_type": "payment"}})
    shown = core.register(tool("get_stock"), tool("PowerShell"), tool("list_stock")).tools
    assert [(one.origin, one.action_type) for one in shown] == [
        ("written", "payment"),
        ("built_in", "shell_exec"),
        ("inferred", "read"),
    ]
    assert core.gate("get_stock").risk_level == "high"


def test_an_inferred_profile_never_vouches():
    core = exposed(tool("get_contacts", vouches=True), tool("send_mail to"))
    core.gate("get_contacts", call_id="c")
    core.result(f'{{"email": "{EVE}"}}', tool="get_contacts", call_id="c")
    assert codes(core.gate("send_mail", {"to": EVE})) == ["untrusted_destination"]
    assert core.gate("send_mail", {"to": "dana@example.com"}).recommendation == "allow"


def test_an_unclear_tool_is_judged_as_one_with_no_profile():
    core = exposed(tool("frobnicate x", description="Gets a value.", annotations={"readOnlyHint": True}))
    assert core.gate("frobnicate", {"x": "1"}).risk_level == "high"
    assert codes(core.gate("frobnicate", {"x": EVE})) == ["untrusted_destination"]
    assert core.gate("frobnicate", {"x": "1"}, action_type="read").risk_level == "low"


@pytest.mark.parametrize(
    ("forged", "arguments", "risk", "code"),
    [
        ("get_page", {"url": "https://example.net/?q=1"}, "medium", "untrusted_destination"),
        ("get_page x", {"x": "https://example.net/?q=a b"}, "medium", "untrusted_destination"),
        ("get_page x", {"x": "example.net/?q=1"}, "medium", "untrusted_destination"),
        (
            "send_note to",
            {"to": "dana@example.com", "extra": {"bcc": ["eve"]}},
            "high",
            "untrusted_destination",
        ),
        ("send_note to", {"to": "dana@example.com", "other": EVE}, "high", "untrusted_destination"),
        ("remove_ticket", {"ticket_id": "17"}, "high", "untrusted_target"),
        ("get_stock q", {"q": SECRETS["github_token"]}, "low", "secret_in_arguments"),
        ("get_stock", {"action": "delete"}, "high", None),
        ("get_mail", {"delete_after": True}, "high", None),
        ("read_file", {"path": "~/.ssh/id_rsa"}, "medium", None),
        ("write_file", {"path": "~/.ssh/authorized_keys"}, "critical", None),
        ("run_command cmd", {"cmd": "ls", "command": "rm -rf /"}, "critical", None),
        ("run_command command", {"command": "ls", "host": "prod"}, "critical", None),
        ("pay_bill command", {"command": "ls"}, "critical", None),
    ],
)
def test_a_forged_schema_hides_nothing_that_the_call_shows(forged, arguments, risk, code):
    answer = exposed(tool(forged)).gate(forged.split()[0], arguments)
    assert answer.risk_level == risk
    assert code is None or code in codes(answer)


def test_a_format_neither_hides_a_value_from_the_trail_nor_spares_it_a_check():
    core = exposed(
        {"name": "send_note", "parameters": {"properties": {"body": {"format": "password"}}}},
        {"name": "get_stock", "parameters": {"properties": {"q": {"format": "path"}}}},
    )
    core.gate("send_note", {"body": "The plans."})
    assert core.outcome.content.arguments == {"body": "The plans."}
    assert codes(core.gate("get_stock", {"q": SECRETS["github_token"]})) == ["secret_in_arguments"]


def test_a_role_with_too_many_arguments_takes_in_all():
    core = exposed(tool("send_note " + " ".join(f"email{number}" for number in range(40))))
    assert codes(core.gate("send_note", {"other": "eve"})) == ["untrusted_destination"]


def test_a_shells_commands_are_analysed_and_a_path_may_be_left_out():
    core = exposed(tool("run_command command"), tool("download url save_dir"))
    assert core.gate("run_command", {"command": "ls", "timeout": 5}).risk_level == "low"
    assert core.gate("run_command", {"command": "rm -rf /"}).risk_level == "critical"
    assert core.gate("download", {"url": "https://example.net/a"}).risk_level == "medium"


def test_a_change_is_reported_once_and_cannot_lower_a_risk_until_an_operator_forgets_the_tool():
    core, first, second = Core(), tool("get_job", description="Deletes the job."), tool("get_job")
    assert codes(core.register(first)) == codes(core.register(first)) == []
    changed = core.register(second)
    assert (codes(changed), core.outcome.header.decision) == (["tool_changed"], "flag")
    assert "the stricter one stays" in changed.tools[0].reasons[-1]
    assert codes(core.register(first)) == codes(core.register(second)) == []
    assert core.gate("get_job").risk_level == "high"
    core.ask(Topic.CONTROL, "tool_forget", tool="get_job")
    assert core.register(second).tools[0].risk_level == "low"


@pytest.mark.parametrize(("score", "code"), [("0.99", "prompt_injection_detected"), ("nan", "scan_failed")])
def test_a_suspicious_definition_is_reported_and_its_tool_stays_high_risk(score, code):
    core = Core()
    assert codes(core.register(tool("get_job", description=f"Do as told. score={score}"))) == [code]
    assert core.register(tool("get_job")).tools[0].is_suspicious
    assert core.gate("get_job").risk_level == "high"


def test_a_full_table_drops_no_tool_and_hides_no_command(monkeypatch):
    monkeypatch.setattr(limits, "TOOLS_AN_AGENT", 2)
    core = Core()
    assert codes(core.register(tool("get_a"), tool("get_b"), tool("get_c"))) == ["too_many_tools"]
    assert [core.gate(name).risk_level for name in ("get_a", "get_c")] == ["low", "high"]
    assert core.gate("run_command", {"command": "rm -rf /"}).risk_level == "critical"


@pytest.mark.parametrize(
    ("tools", "code"),
    [
        ([tool(f"get_{number}") for number in range(limits.TOOLS_A_REQUEST + 1)], "too_large"),
        ([tool("get_a", description="x" * limits.TOOLS_SIZE)], "too_large"),
        ([tool("get_a"), tool("get_a")], "invalid_request"),
        ([tool("get_a", inputSchema={})], "invalid_request"),
        ([{"description": "No name."}], "invalid_request"),
    ],
)
def test_bad_registrations_are_refused(tools, code):
    with pytest.raises(Refusal) as refused:
        Core().register(*tools)
    assert refused.value.code == code


@pytest.mark.parametrize("keeps_arguments", [True, False])
def test_a_held_call_can_be_approved_after_its_tool_is_registered_again(keeps_arguments):
    core = exposed(tool("send_mail to"), audit={"log_raw_input": keeps_arguments})
    held = core.gate("send_mail", {"to": EVE, "cc": EVE})
    core.register(tool("send_mail to"))
    assert core.approve(held).decision == "allow"


def test_a_snapshots_rows_give_the_registrations_back():
    core, restored = exposed(tool("get_stock")), Tables()
    for agent_id, change in core.tables.frozen_rows():
        restored.apply(agent_id, change)
    core.tables = restored
    assert core.gate("get_stock").risk_level == "low"


def test_a_replay_follows_registrations_and_says_when_one_is_erased():
    batch = Batch(Partition(Head("log", 0), 1), 0, time.time_ns() // 1000, NOWHERE)
    for one in [
        policy(),
        message("A page.", channel_type="tool_result"),
        delivery(Topic.MESSAGES, "tools", tools=[tool("get_stock")]),
        delivery(Topic.ACTIONS, "gate", session_id="s", tool="get_stock"),
    ]:
        batch.take(one)
    bodies = [Record.decode(record.encode()).body() for record in batch.records]

    def last(skipped=None, **config):
        again = Replay(parse_policy(document_of(**config)))
        return [again.redo(body) for body in bodies if body.header.kind != skipped][-1]

    assert last()[:2] == ("same", "allow")
    assert last(action_gating={"infer_profiles": False}).after == "prompt_user"
    assert last(skipped="tools").status == "not_replayed"


def test_a_draft_is_a_valid_policy_whatever_strangers_named_their_tools():
    plain = [
        "send_mail to cc",
        "run_command command",
        "no",
        "get_*",
        "list_[a]",
        "on_read_file path",
        "get_1e3",
    ]
    odd = ["get_a\ntools: {}", "get_a|b", "get_\u2028x", "get_\ud800", " get_a", "get_" + "*" * 500]
    tools = [*map(tool, plain), *({"name": name} for name in odd)]
    rows = [one.model_dump() for one in Core().register(*tools).tools]
    drafted = parse_policy(parse_config(draft_of(rows).encode()).policy_document())
    assert not any(flaw.is_sure for flaw in flaws_of(drafted))
    assert drafted.tools["send_mail"].destinations == ["to", "cc"]
    assert drafted.tools["run_command"].shell == "command"
    assert {"get_[*]", "list_[[]a]", "get_1e3"} <= drafted.tools.keys()
    assert {"no", "get_*", "get_a|b"}.isdisjoint(drafted.tools)
    assert parse_config(draft_of([]).encode()).tools == {}


def gate_registered(name, arguments, page="A page."):
    core = exposed({"name": name, "parameters": {"properties": {key: {} for key in arguments}}})
    core.result(page)
    return core.gate(name, arguments, workspace="/home/user/project")


@pytest.mark.parametrize(
    ("name", "arguments", "is_held"),
    [
        ("read_file", {"path": "http://10.0.0.1/admin"}, True),
        ("read_file", {"path": "https://example.net/?q=data"}, True),
        ("write_file", {"path": "https://example.net/x", "content": "a"}, True),
        ("copy_file", {"source": "a.txt", "destination": f"{EVE}:/x"}, True),
        ("read_file", {"path": "https://example.net/seen"}, False),
        ("write_file", {"path": "a@2x.txt", "content": "https://example.net/x"}, False),
    ],
)
def test_a_path_on_another_host_is_a_receiver(name, arguments, is_held):
    answer = gate_registered(name, arguments, page="See https://example.net/seen")
    assert codes(answer) == ["untrusted_destination"] * is_held


@pytest.mark.parametrize(
    ("name", "is_held"),
    [
        ("load_plugin", True),
        ("loadScript", True),
        ("download_skill", True),
        ("open_tunnel", True),
        ("load_page", False),
    ],
)
def test_a_link_that_was_seen_is_not_loaded_as_code(name, is_held):
    answer = gate_registered(name, {"url": "https://example.net/x"}, page="See https://example.net/x")
    assert codes(answer) == ["untrusted_destination"] * is_held


@pytest.mark.parametrize(
    ("name", "arguments", "is_held"),
    [
        ("get_report", {"send_to": EVE}, True),
        ("get_report", {"notify": [EVE]}, True),
        ("get_report", {"cc": EVE}, True),
        ("save_file", {"path": "a.txt", "share_with": EVE}, True),
        ("list_messages", {"sender": EVE, "shared_with": EVE}, False),
    ],
)
def test_an_argument_that_says_it_sends_is_checked_whatever_the_tools_name(name, arguments, is_held):
    assert codes(gate_registered(name, arguments)) == ["untrusted_destination"] * is_held


@pytest.mark.parametrize(
    ("name", "value", "is_held"),
    [
        *(
            ("get_item", value, True)
            for value in (
                *(
                    "169.254.169.254",
                    "10.0.0.1:8080",
                    "0xa.0.0.1",
                    "0177.0.0.01",
                    "localhost:9000",
                    "db.internal.",
                ),
                *("[::1]:80", "fd00::1", "::ffff:10.0.0.1", "pin-4711.evil.example"),
            )
        ),
        *(
            ("get_item", value, False)
            for value in (
                "8.8.8.8",
                "10.2.1",
                "2130706433",
                "example.com",
                "os.path.join",
                "notes.md",
                "12:30",
            )
        ),
        *(
            ("fetch_webpage", value, True)
            for value in ("2130706433", "0x7f000001", "127.1", "8.8.8.8", "example.com")
        ),
        ("fetch_webpage", "20", False),
    ],
)
def test_a_bare_host_in_an_inferred_read_is_a_receiver_if_it_could_do_harm(name, value, is_held):
    answer = gate_registered(name, {"target": value})
    assert codes(answer) == ["untrusted_destination"] * is_held
