"""The plugin under the real OpenClaw, judged by effects. It is slow to start, so one run has many checks."""

import json

import pytest

from tests.real_hosts.plugins.conftest import PAGE, POLICY, approver, what_was_read
from tests.real_hosts.plugins.programs import FRIEND, GROUP, OWNER, STRANGER, OpenClaw, write_json
from tests.real_hosts.plugins.servers import Telegram
from tests.support.deployments import eventually
from wardstream.topics.cuts import NOTICE

pytestmark = pytest.mark.timeout(900)


def touch(name):
    return "exec", {"command": f"touch {name}.marker"}


def reading(openclaw, text):
    name = f"{len(list(openclaw.project.iterdir()))}.txt"
    (openclaw.project / name).write_text(text)
    return "read", {"path": name}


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
