import json

import pytest

from tests.support.listings import list_rows
from tests.support.stacks import Stack, records_in
from wardstream.policy.replay import Replay
from wardstream.sinks.webhook.alerts import alert_of
from wardstream.streams.decide.recovery import recover
from wardstream.topics.names import Topic
from wardstream.trail.export.ocsf import ocsf_event

pytestmark = pytest.mark.parametrize("settings", [None], ids=["sqlite"])
LEAVER, STAYER = "zq7leaver@example.com", "stayer@example.com"
TOOLS = {"mail": {"action_type": "send_email", "destinations": ["to"]}}


async def mail(stack, session_id, to, **fields):
    await stack.gate("read", session_id, tool="look")
    return await stack.gate(session_id=session_id, tool="mail", arguments={"to": to}, **fields)


async def trust(stack, session_id, to):
    held = await mail(stack, session_id, to)
    answer = {"decision": "trust_receiver", "session_id": session_id, "approval_id": held["approval_id"]}
    return (await stack.ask(Topic.CONTROL, "confirm", **answer))["receiver_ids"]


@pytest.mark.parametrize("keeps_input", [True, False])
async def test_erasing_an_address_takes_the_trust_in_it_alone(log, archive, tmp_path, keeps_input):
    async with Stack.open(log, archive, tmp_path, tools=TOOLS, audit={"log_raw_input": keeps_input}) as stack:
        await mail(stack, "a", LEAVER, approval="host")
        _, kept = await trust(stack, "a", [LEAVER, STAYER])
        assert not (await stack.erase(LEAVER, agent="another"))["erasures"]
        report = await stack.erase(f"Quux <{LEAVER.upper()}>")
        assert (report["receivers"], report["sessions"], report["mentions"]) == (1, keeps_input, 0)
        assert [row["receiver_id"] for row in await list_rows(stack.pipeline, "receivers", None)] == [kept]
        assert await list_rows(stack.pipeline, "offers", None) == []
        restored = (await recover(log)).partition
        assert [one.receiver_id for one in restored.tables.receivers.values()] == [kept]
        assert "zq7leaver" not in json.dumps(list(restored.tables.frozen_rows()))
        assert (await mail(stack, "b", STAYER))["recommendation"] == "allow"
        assert (await mail(stack, "c", LEAVER))["recommendation"] == "prompt_user"
        assert "verified" in await stack.verify()

        replay, statuses = Replay(restored.revision.policy, [restored.tables.secret]), set()
        for record in await records_in(log):
            if record.is_erased:
                replay.skip_erased(record.body().header)
            elif result := replay.redo(record.body()):
                statuses.add(result.status)
        assert statuses == {"same", "not_replayed"}


async def test_trust_and_its_end_are_alerted_and_exported_by_id(log, archive, tmp_path):
    async with Stack.open(log, archive, tmp_path, tools=TOOLS) as stack:
        (first,) = await trust(stack, "a", LEAVER)
        offer_id = (await mail(stack, "b", STAYER, approval="host"))["offer_id"]
        (second,) = (await stack.ask(Topic.CONTROL, "receiver_trust", offer_id=offer_id))["receiver_ids"]
        await stack.ask(Topic.CONTROL, "receiver_revoke", receiver_id=first)
        alerts = [json.loads(one.body) for one in map(alert_of, await records_in(log)) if one][1:]
        assert [(one["type"], one["data"]["rule"]) for one in alerts] == [
            ("receiver.trusted", first),
            ("receiver.trusted", second),
            ("receiver.revoked", first),
        ]
        assert "example.com" not in json.dumps(alerts)
        events = map(ocsf_event, await stack.rows(event_type="receiver_trust"))
        assert [one["resources"][0]["uid"] for one in events] == [first, second]
