"""Rows that a snapshot has leave memory. They count all the same, and a fault never reads as "no such row"."""

import asyncio
import gc
import os
import random
import tracemalloc
from functools import partial

import pytest

from tests.support.deliveries import action, ask, decider_with_policy, message
from wardstream.ledger.log import Unreadable
from wardstream.ledger.records import Head
from wardstream.policy.state.rows import Contact, Session
from wardstream.streams.decide import blocks, recovery
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.recovery import Follower
from wardstream.streams.decide.replay_window import Seen
from wardstream.streams.decide.snapshots import restore_snapshot, take_snapshot
from wardstream.topics import limits

ON_SQLITE = pytest.mark.parametrize("settings", [None], ids=["sqlite"])


def blank():
    return Partition(Head("log", 0), 1)


@pytest.mark.parametrize("seed", range(6))
async def test_a_table_acts_as_a_dict_whenever_it_is_saved(seed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 1024)
    chance, partition, model, taking = random.Random(seed), blank(), {}, None
    keys = [
        (agent, f"{name}{n}") for agent in ("a", "a\0", "\u00e9") for name in "\n\ud800" for n in range(20)
    ]
    for step in range(400):
        table, key, roll = partition.tables.contacts, chance.choice(keys), chance.random()
        if roll < 0.65:
            table[key] = model[key] = Contact(step)
        elif roll < 0.85:
            assert table.pop(key, None) == model.pop(key, None)
        elif roll < 0.9:
            change = partial(
                lambda gone, _, row: None if row[0] % 9 == gone else Contact(row[0] + 1), step % 9
            )
            table.rewrite(change)
            model = {key: new for key, row in model.items() if (new := change(key, row))}
        elif taking is None:
            taking, frozen = take_snapshot(partition), dict(model)
        else:
            restored, taking = await restore_snapshot(await taking), None
            assert dict(restored.tables.contacts.items()) == frozen
            assert (dict(table.items()), sorted(table)) == (model, sorted(model))
            assert [table.get(key) for key in keys] == [model.get(key) for key in keys]
    if taking is not None:
        await taking


async def test_a_window_keeps_the_same_events_whenever_it_is_saved(monkeypatch):
    monkeypatch.setattr(limits, "REPLAY_EVENTS", 20)
    chance, kept, saved = random.Random(0), blank(), blank()
    for offset in range(600):
        seen = Seen(offset, 3 * offset + chance.randrange(200), "", line=chance.choice("ab"))
        for window in (kept.window, saved.window):
            window.remember(str(offset), seen)
            if offset % 97 == 0:
                window.set_back(3 * offset + 100)
            window.drop_before(3 * offset - 20)
        if offset % 23 == 0:
            saved = await restore_snapshot(await take_snapshot(saved))
        assert (saved.window.entries(), saved.window.floors) == (kept.window.entries(), kept.window.floors)
    assert len(kept.window.entries()) == sum(map(len, kept.window.times.values())) > 0


async def test_saved_sessions_take_next_to_no_memory(spools):
    partition = blank()
    tracemalloc.start()
    try:
        for number in range(3000):
            partition.tables.sessions["a", f"session-{number}"] = Session(elevated_by=f"event-{number}")
        held = tracemalloc.get_traced_memory()[0]
        await take_snapshot(partition)
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < held / 10
    finally:
        tracemalloc.stop()
    assert partition.tables.session("a", "session-7").marked_by == "event-7"


async def with_idle_mark(log):
    decider = await decider_with_policy(log, snapshot_every=5)
    await ask(decider, message("score=0.99"))
    await decider.handle([action("read", session_id="other") for _ in range(5)])
    await decider.close()
    assert ("default", "s") not in (await decider.settled()).tables.sessions.changed_keys()
    return decider


@ON_SQLITE
async def test_an_id_whose_surrogates_came_apart_keeps_its_mark(log):
    decider, halves = await decider_with_policy(log), "\ufeff\udc00\ud83d\ude00"
    await ask(decider, message("score=0.99", session_id=halves))
    await take_snapshot(await decider.settled())
    for session_id in (halves, "\ufeff\udc00\U0001f600"):
        assert (await ask(decider, action(session_id=session_id)))["elevated_scrutiny"]


HARMS = {"emptied": lambda path: os.truncate(path, 0), "zeroed": lambda path: path.write_bytes(bytes(99_999))}


@pytest.mark.parametrize(
    ("settings", "harm"), [("sqlite", "emptied"), ("kafka", "zeroed")], indirect=["settings"]
)
async def test_a_spoilt_file_gives_no_verdict_and_is_made_again_from_the_log(log, spools, harm):
    decider, event = await with_idle_mark(log), action()
    (path,) = spools.iterdir()
    HARMS[harm](path)
    with pytest.raises(Unreadable):
        await decider.handle([event])
    assert (await ask(decider, event))["elevated_scrutiny"]


@ON_SQLITE
async def test_a_spoilt_file_is_never_copied_into_a_snapshot(log, spools):
    decider = await with_idle_mark(log)
    (path,) = spools.iterdir()
    HARMS["zeroed"](path)
    with pytest.raises(Unreadable):
        await take_snapshot(await decider.settled())


@ON_SQLITE
async def test_with_no_place_for_a_file_the_rows_stay_in_memory(log, spools, caplog):
    spools.rmdir()
    assert (await ask(await with_idle_mark(log), action()))["elevated_scrutiny"]
    assert "TMPDIR" in caplog.text


@ON_SQLITE
async def test_a_follower_saves_its_rows_too_and_lets_go_when_idle(log, spools, monkeypatch):
    monkeypatch.setattr(recovery, "FOLLOWED_IN_MEMORY", 1)
    monkeypatch.setattr(recovery, "FOLLOWER_IDLE_SECONDS", 0)
    await ask(await decider_with_policy(log), message("score=0.99"))
    follower = Follower(log)
    sessions = (await follower.current()).tables.sessions
    assert sessions["default", "s"].marked_by
    assert not sessions.changed_keys()
    del sessions
    await asyncio.sleep(0.01)
    assert not [*spools.iterdir()]
