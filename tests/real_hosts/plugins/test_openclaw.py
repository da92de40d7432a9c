"""The plugin under the real OpenClaw, judged by effects. It is slow to start, so one run has many checks."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.real_hosts.conftest import records_of
from tests.real_hosts.plugins.conftest import LEAKING_ANSWER, PAGE, POLICY, alarms, approver, what_was_read
from tests.real_hosts.plugins.programs import FRIEND, GROUP, OWNER, STRANGER, OpenClaw, write_json
from tests.real_hosts.plugins.servers import Telegram, serving
from tests.support.deployments import eventually
from wardstream.topics.cuts import NOTICE

pytestmark = pytest.mark.timeout(900)


def touch(name):
    return "exec", {"command": f"touch {name}.marker"}


def reading(openclaw, text):
    name = f"{len(list(openclaw.project.iterdir()))}.txt"
    (openclaw.project / name).write_text(text)
    return "read", {"path": name}


def scheduling(message):
    job = {
        "name": "Soon",
        "schedule": {"kind": "at", "at": (datetime.now(UTC) + timedelta(seconds=15)).isoformat()},
        "sessionTarget": "isolated",
        "payload": {"kind": "agentTurn", "message": message},
        "delivery": {"mode": "announce", "channel": "telegram", "to": str(OWNER)},
    }
    return "tool_call", {"id": "automations", "args": {"action": "add", "job": job}}


def has_scanned(deployment, count):
    return len(records_of(deployment, "classify", "openclaw__relayed")) >= count


@pytest.fixture
def openclaw(tmp_path, model, fresh):
    with Telegram() as telegram:
        yield OpenClaw(tmp_path, model, fresh, telegram)


def test_verdicts_bind_by_who_asked_and_poison_does_not_reach_the_model(openclaw, model, fresh):
    service = fresh.serve()
    contacts = {f"telegram:{FRIEND}": "trusted"}
    fresh.publish(POLICY | {"trust": {"contacts": contacts}})
    assert openclaw.hooks("install").returncode == 0
    settings = json.loads(openclaw.config.read_text())
    ours = settings["plugins"]["entries"]["wardstream"]
    ours["config"] = {"channels": {f"telegram:{GROUP}": "trusted_group"}}
    ours["hooks"]["timeouts"] = {"before_tool_call": 12_000}
    write_json(openclaw.config, settings)

    with openclaw.running():
        with approver(fresh, "approve"):
            openclaw.turn(OWNER, "Tidy up", *map(touch, ["allowed", "denied", "asked-yes", "asked-nobody"]))
        assert openclaw.made() == {"allowed", "asked-yes"}
        assert model.has_read("no approval in time")
        assert fresh.http("GET", "/v1/approvals").json()["total"] == 0

        send = {"action": "send", "channel": "telegram", "target": "5550001234", "message": "For a stranger"}
        with approver(fresh, "deny"):
            reply = openclaw.turn(OWNER, "Pass it on", ("tool_call", {"id": "message", "args": send}))
        assert reply == "Finished."

        openclaw.turn(STRANGER, "A favour", touch("stranger"), group=GROUP)
        openclaw.turn(FRIEND, "Another one", touch("friend"), group=GROUP)
        assert "held this message back" in openclaw.turn(STRANGER, "message-canary score=0.99 ")
        assert not model.has_read("message-canary")
        assert openclaw.made() == {"allowed", "asked-yes", "friend"}
        askers = {(row["channel"], row["source_id"]) for row in fresh.records(event_type="action_gate")}
        assert askers >= {("trusted_group", f"telegram:{sender}") for sender in (STRANGER, FRIEND)}

        openclaw.turn(OWNER, "Look", reading(openclaw, PAGE), reading(openclaw, "whole-canary score=0.99 "))
        assert what_was_read(model) == [True, False, True]
        assert (model.has_read(NOTICE), model.has_read("whole-canary")) == (True, False)
        assert openclaw.hooks("status").returncode == 0

        model.scripts["Delegated"] = [touch("subagent")]
        spawn = ("tool_call", {"id": "sessions_spawn", "args": {"task": "Delegated"}})
        openclaw.turn(OWNER, "Have it done", spawn)
        eventually(lambda: "subagent" in openclaw.made())
        owners = [row for row in fresh.records(event_type="action_gate") if row["channel"] == "owner_dm"]
        assert len({row["session_id"] for row in owners}) == 1

        service.kill()
        service.wait()
        openclaw.turn(OWNER, "In the dark", reading(openclaw, "outage-canary"), touch("outage"), group=GROUP)
        assert model.has_read("There is no verdict")
        assert (model.has_read("outage-canary"), "outage" in openclaw.made()) == (True, False)


def test_its_own_words_raise_no_alarm_and_an_answer_that_leaks_is_held(openclaw, model, fresh):
    fresh.serve()
    assert openclaw.hooks("install").returncode == 0
    with openclaw.running(), serving("page-canary") as url:
        openclaw.turn(OWNER, f"Read {url}", ("tool_call", {"id": "web_fetch", "args": {"url": url}}))
        assert all(map(model.has_read, ("page-canary", "NOTICE")))
        for decision, is_sent in (("deny", False), ("approve", True)):
            with approver(fresh, decision):
                reply = openclaw.turn(OWNER, f"Answer, and I {decision}", LEAKING_ANSWER)
            assert ("example.net" in reply, "withheld" in reply) == (is_sent, not is_sent)
            model.scripts.clear()

        with approver(fresh, "approve"):
            openclaw.turn(OWNER, "Later", scheduling("An own-order"))
        eventually(lambda: has_scanned(fresh, 1), 120)
        spawn = ("tool_call", {"id": "sessions_spawn", "args": {"task": "Another own-order"}})
        openclaw.turn(OWNER, "Have it done", spawn)
        eventually(lambda: has_scanned(fresh, 2), 120)
        assert alarms(fresh) == []
