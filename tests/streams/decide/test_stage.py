import asyncio
import random
import sqlite3
import time
from types import SimpleNamespace

import pytest

from tests.support.deliveries import action, ask, decider_with_policy, delivery, message, policy
from wardstream.ledger.log import Fenced, LogError, follow
from wardstream.streams.decide import batch, stage
from wardstream.streams.decide.recovery import open_chains, recover
from wardstream.streams.decide.snapshot_binding import last_head
from wardstream.streams.decide.stage import Decider
from wardstream.streams.embedded.log import SqliteLog
from wardstream.topics import limits
from wardstream.topics.names import Topic


async def kinds_in(log):
    return [
        record.header["kind"] async for page in follow(log, None, (await log.bounds())[1]) for record in page
    ]


async def test_a_repeat_gets_the_stored_verdict_and_no_second_record_even_after_a_restart(log):
    decider = await decider_with_policy(log)
    event = action()
    first, twin = await decider.handle([event, event])
    await ask(decider, message("score=0.99"))
    later = await ask(Decider(log, snapshot_every=1000), event)
    assert (first["recommendation"], first["replayed"]) == ("allow", False)
    assert twin == later == first | {"replayed": True}
    assert await kinds_in(log) == ["genesis", "policy", "action_gate", "classify"]


async def test_an_id_with_other_content_is_refused_and_the_first_verdict_stays(log):
    decider = await decider_with_policy(log)
    replies = await decider.handle([action(name, event_id="e") for name in ("read", "exec", "read")])
    assert replies[1]["error"]["code"] == "event_conflict"
    assert replies[2]["record"] == replies[0]["record"]
    assert "error" not in await ask(decider, action("exec", event_id="e", agent_id="another"))
    assert "error" not in await ask(decider, message(event_id="e"))


async def test_an_event_outside_the_window_is_refused(log, monkeypatch):
    monkeypatch.setattr(limits, "REPLAY_EVENTS", 2)
    decider = await decider_with_policy(log)
    assert (await ask(decider, action(age=limits.REPLAY_SECONDS + 1)))["error"]["code"] == "event_too_old"
    assert "future" in (await ask(decider, action(age=-1000)))["error"]["message"]
    pushed_out = action()
    await decider.handle([pushed_out, action(), action()])
    assert (await ask(decider, pushed_out))["error"]["code"] == "event_too_old"
    assert "error" not in await ask(decider, action())


async def test_no_policy_means_no_verdict_and_an_older_policy_is_refused(log):
    decider = Decider(log, snapshot_every=1000)
    event = action()
    assert (await ask(decider, event))["error"]["code"] == "no_policy"
    replies = await decider.handle([policy(5), policy(5), policy(5, tools={"t": {}}), policy(4), event])
    assert [reply.get("error", {}).get("code") for reply in replies] == [
        None,
        None,
        "stale_policy",
        "stale_policy",
        None,
    ]
    assert replies[-1]["policy_revision"] == 5
    assert (await kinds_in(log)).count("policy") == 1


async def test_an_action_waits_for_the_messages_before_it(log):
    decider = await decider_with_policy(log)
    early, _, late = await decider.handle([action(after=["m"]), message(event_id="m"), action(after=["m"])])
    assert (early["recommendation"], late["recommendation"]) == ("prompt_user", "allow")


async def test_expiry_is_recorded_once_with_no_request_to_cause_it(log):
    decider = await decider_with_policy(log, action_gating={"approval_ttl_seconds": 0.01})
    approval_id = (await ask(decider, action("exec")))["approval_id"]
    await asyncio.sleep(0.02)
    await Decider(log, snapshot_every=1000).handle([])
    status = await ask(
        Decider(log, snapshot_every=1000), delivery(Topic.ACTIONS, "approval_status", approval_id=approval_id)
    )
    assert status["approval"]["status"] == "expired"
    assert (await kinds_in(log))[-2:] == ["action_gate", "approval_expiry"]


async def test_a_deposed_writer_gives_no_verdict_from_its_stale_state(log):
    zombie = await decider_with_policy(log)
    await ask(Decider(log, snapshot_every=1000), message("score=0.99"))
    event = action()
    with pytest.raises(Fenced):
        await zombie.handle([event])
    assert (await ask(zombie, event))["recommendation"] == "block"
    assert await kinds_in(log) == ["genesis", "policy", "classify", "action_gate"]


async def test_two_writers_at_once_keep_one_chain_and_count_each_event_once(log):
    await decider_with_policy(log)
    events = [message(channel_type="email_body", source_id="a") for _ in range(20)]
    chance = random.Random(1)

    async def writer():
        decider, replies = Decider(log, snapshot_every=7), []
        while len(replies) < len(events):
            try:
                replies += await decider.handle(events[len(replies) :][:3])
            except LogError:
                await asyncio.sleep(chance.random() / 20)
        await decider.close()
        return [reply["record"] for reply in replies]

    one, other = await asyncio.gather(writer(), writer())
    assert one == other
    assert (await recover(log)).partition.tables.contacts["default", "a"].messages == 20


async def test_a_redelivered_refusal_is_recorded_once(log):
    decider = await decider_with_policy(log)
    refused = delivery(Topic.ACTIONS, "confirm", offset=0, decision="a", session_id="s", action_type="exec")
    first = await ask(decider, refused)
    await ask(decider, action("exec", offset=1))
    assert (await ask(Decider(log, snapshot_every=1000), refused))["record"] == first["record"]
    assert await kinds_in(log) == ["genesis", "policy", "refusal", "action_gate"]


async def test_a_fault_in_the_rules_refuses_that_event_alone(log, monkeypatch):
    decider = await decider_with_policy(log)
    real = batch.decide
    monkeypatch.setattr(
        batch, "decide", lambda event, *rest: 1 / 0 if event.event_id == "bad" else real(event, *rest)
    )
    bad, good = await decider.handle([action(event_id="bad"), action()])
    assert (bad["error"]["code"], good["recommendation"]) == ("internal_error", "allow")


def state_of(partition):
    rows = [(agent, change["key"], repr(change["row"])) for agent, change in partition.tables.frozen_rows()]
    sealed = partition.tree.root(), partition.status, partition.clock, partition.window.floors
    return rows, partition.window.entries(), partition.revision, partition.head, partition.next_input, sealed


async def test_a_snapshot_and_the_tail_give_the_same_state_as_the_live_fold(log):
    decider = await decider_with_policy(log, snapshot_every=25, action_gating={"allowlist_learning": True})
    chance = random.Random(2)
    for offset in range(0, 90, 3):
        who = {"session_id": chance.choice(["a", "b", "\ud800"]), "source_id": chance.choice("xyz")}
        answer = chance.choice(["a", "d", "aa", "aag"])
        await decider.handle(
            [
                message(f"score={chance.random() ** 8}", **who),
                action("exec", offset=offset, **who),
                delivery(Topic.CONTROL, "confirm", decision=answer, action_type="exec", **who),
            ]
        )
    await decider.close()
    recovered = await recover(log)
    assert recovered.snapshot.snapshot.head.seq > 25
    assert state_of(recovered.partition) == state_of(await decider.settled())


async def test_a_log_whose_start_is_gone_is_refused_and_not_started_blank(log):
    await ask(await decider_with_policy(log), message("score=0.99"))
    await log.trim((await last_head(log)).at)
    with pytest.raises(LogError, match="restore the log"):
        await recover(log)


@pytest.mark.parametrize(("old", "new"), [('"elevated_by":"m"', '"elevated_by":""'), ('"block"', '"pass"')])
async def test_an_edited_sqlite_log_is_refused(tmp_path, old, new):
    async with SqliteLog(tmp_path / "log") as log:
        await open_chains([log])
        await (await decider_with_policy(log)).handle([message("score=0.99", event_id="m"), action()])
        with sqlite3.connect(tmp_path / "log") as database:
            database.execute("UPDATE log SET value = replace(value, ?, ?) WHERE offset = 2", (old, new))
        with pytest.raises(LogError, match="damaged"):
            await recover(log)


async def test_one_reading_of_a_wrong_clock_does_not_shut_the_partition(log, monkeypatch):
    decider = await decider_with_policy(log)
    tomorrow = time.time_ns() + 86400 * 10**9
    with monkeypatch.context() as patch:
        patch.setattr(stage, "time", SimpleNamespace(time_ns=lambda: tomorrow))
        await ask(decider, action(age=-86400))
    event = action()
    assert (await ask(decider, event))["recommendation"] == "allow"
    assert (await ask(Decider(log, snapshot_every=1000), event))["replayed"]


async def test_a_large_write_lands_whole_and_in_order(log):
    _, end = await log.bounds()
    values = [b"%d" % number for number in range(700)]
    await log.append(end, values)
    read = [entry async for page in log.read(end, end + 700) for entry in page]
    assert read == list(enumerate(values, end))
