"""Which records raise an alert, and what it says."""

import hashlib
import json

import pytest

from tests.support.deliveries import action, decider_with_policy, delivery, message
from wardstream.ledger.log import follow
from wardstream.sinks.webhook.alerts import alert_of
from wardstream.sinks.webhook.chat import chat_alert_of
from wardstream.sinks.webhook.settings import ChatSettings
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog
from wardstream.topics.names import Topic

STRANGER = {"channel_type": "email_body", "source_id": "+15550100123"}
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def decided(tmp_path):
    async def decide(*deliveries, **policy):
        async with SqliteLog(tmp_path / "log") as log:
            await open_chains([log])
            await (await decider_with_policy(log, **policy)).handle(deliveries)
            return [record async for page in follow(log, None, 1000) for record in page]

    return decide


def bodies(records):
    return [json.loads(alert.body) for alert in map(alert_of, records) if alert]


def one_of_each():
    return [
        message(event_id="passed", session_id="1"),
        message("score=0.6", event_id="flagged", session_id="2", **STRANGER),
        message("score=1", event_id="injected", session_id="3", **STRANGER),
        action("read", event_id="allowed", session_id="4"),
        action("exec", event_id="stopped", session_id="5", **STRANGER),
        action("exec", event_id="held", session_id="6"),
        action("exec", event_id="asked-at-host", session_id="7", approval="host"),
        delivery(Topic.CONTROL, "confirm", decision="deny", session_id="6", action_type="exec"),
    ]


async def test_blocks_flags_and_pending_approvals_raise_alerts_and_nothing_else_does(decided):
    alerts = bodies(await decided(*one_of_each()))
    assert [(one["type"], *map(one["data"].get, ("event_id", "severity", "rule"))) for one in alerts] == [
        ("verdict.flagged", "flagged", "medium", "prompt_injection_detected"),
        ("verdict.blocked", "injected", "high", "prompt_injection_detected"),
        ("verdict.blocked", "stopped", "critical", "risk_and_trust"),
        ("approval.pending", "held", "medium", "risk_and_trust"),
    ]
    assert alerts[-1]["data"]["approval_id"]
    assert len({one["id"] for one in alerts}) == 4


async def test_shadow_mode_has_types_of_its_own_and_nothing_pending(decided):
    alerts = bodies(await decided(*one_of_each(), enforcement="shadow"))
    assert [(one["type"], one["data"]["event_id"], one["data"]["enforced"]) for one in alerts] == [
        ("shadow.flagged", "flagged", False),
        ("shadow.blocked", "injected", False),
        ("shadow.blocked", "stopped", False),
    ]


async def test_an_alert_names_rule_and_component_and_erasure_takes_only_the_component(decided):
    call = action("read", tool="mcp__notes__find", component={"kind": "mcp_tool", "name": "notes"})
    rule = {"id": "no-notes", "outcome": "block", "tool": "mcp__notes__*"}
    record = (await decided(call, rules=[rule]))[-1]
    whole, erased = bodies([record, record.erased()])
    assert whole["data"]["component"] == {"kind": "mcp_tool", "name": "notes"}
    assert (whole["data"]["rule"], whole["data"]["tool"]) == ("no-notes", "mcp__notes__find")
    assert "argument_rule" in whole["data"]["evidence_kinds"]
    assert erased == whole | {"data": whole["data"] | {"component": None}}


@pytest.mark.parametrize(
    "private", ["/srv/payroll", "C:\\payroll", "ann@example.com", "wire the money", TOKEN, "sms:15550100123"]
)
async def test_nothing_private_gets_out_through_any_field(decided, private):
    ids = {"event_id": private, "session_id": private, "agent_id": private, **STRANGER}
    call = {
        "tool": private,
        "arguments": {private: private},
        "action_description": private,
        "component": {"kind": "skill", "name": private, "source": private, "scope": private},
    }
    alerts = bodies(await decided(message(f"score=1 {private}", **ids), action("exec", **call, **ids)))
    assert len(alerts) == 2
    assert json.dumps(private)[1:-1] not in json.dumps(alerts)
    assert "15550100123" not in json.dumps(alerts)
    assert alerts[0]["data"]["session_id"] == f"sha256:{hashlib.sha256(private.encode()).hexdigest()}"


async def test_an_alert_sent_after_an_erasure_does_not_name_the_sender(decided):
    ids = dict.fromkeys(("event_id", "session_id", "agent_id", "tool"), "sms:15550100123")
    record = (await decided(action("exec", **ids, **STRANGER)))[-1]
    whole, erased = bodies([record, record.erased()])
    assert "15550100123" not in json.dumps(erased)
    assert erased == whole


def chat_messages(records, **settings):
    chat = ChatSettings(url="https://chat.example/h", console_url="https://ward.example/console", **settings)
    return [json.loads(alert.body) for record in records if (alert := chat_alert_of(chat, record))]


@pytest.mark.parametrize("format", ["slack", "teams"])
async def test_only_a_held_call_is_posted_to_chat_and_without_its_arguments(decided, format):
    records = await decided(
        *one_of_each(), action("exec", session_id="8", arguments={"to": "eve@example.net"})
    )
    posted = [*map(json.dumps, chat_messages(records, format=format))]
    assert (len(posted), "eve@" in posted[1]) == (2, False)
    assert (
        f"https://ward.example/console#/approvals?id={records[-1].header['related']['approval_id']}"
        in posted[1]
    )


async def test_an_agents_words_stay_text_in_chat(decided):
    arguments = {"a\nRisk: low": "<!channel> [x](//e.example)\u202e", "b": f"key {TOKEN}", "c": "x " * 500}
    records = await decided(
        action("exec", tool="<!here>", arguments=arguments | dict.fromkeys("defghijkl", 1))
    )
    (slack,) = chat_messages(records, format="slack", show_arguments=True)
    lines = [block["text"]["text"] for block in slack["blocks"] if block["text"]["type"] == "plain_text"]
    assert 'Argument a\\nRisk: low = "&lt;!channel&gt; [x](//e.example)\\u202e"' in lines
    assert (lines[-1], len(lines) + 1) == ("and 2 more", len(slack["blocks"]))
    assert [text in json.dumps(slack) for text in ("<!", TOKEN, "[cut]")] == [False, False, True]

    (teams,) = chat_messages(records, format="teams", show_arguments=True)
    _title, *rest = teams["attachments"][0]["content"]["body"]
    assert {run["type"] for block in rest for run in block["inlines"]} == {"TextRun"}
