import pytest

from tests.support.deliveries import action, ask, decider_with_policy, message
from tests.support.stacks import UNSEEN
from wardstream.ledger.log import Fenced
from wardstream.sinks.clickhouse.archive import ArchiveError
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.streams.decide.stage import Decider
from wardstream.streams.sink import Sink
from wardstream.topics import limits
from wardstream.trail import reader as trail_module
from wardstream.trail.reader import Trail


def stored(archive, table="stored_records"):
    return [row["seq"] for row in archive.query(f"SELECT seq FROM wardstream.{table} ORDER BY seq")]


async def test_void_records_never_reach_the_archive(log, archive):
    zombie = await decider_with_policy(log)
    owner = Decider(log, snapshot_every=1000)
    await ask(owner, message())
    with pytest.raises(Fenced):
        await zombie.handle([action(), action()])
    await ask(zombie, action())
    await Sink(log, archive, trim_every=1000).catch_up()
    assert stored(archive) == [0, 1, 2, 3]


async def test_an_insert_that_lands_but_reports_failure_is_not_repeated(log, archive, monkeypatch):
    decider = await decider_with_policy(log)
    sink = Sink(log, archive, trim_every=1000)
    await sink.catch_up()
    await ask(decider, action())
    insert = archive.insert

    def land_then_fail(records):
        insert(records)
        raise ArchiveError("the connection broke")

    with monkeypatch.context() as patch:
        patch.setattr(archive, "insert", land_then_fail)
        with pytest.raises(ArchiveError):
            await sink.catch_up()
    await ask(decider, action())
    await sink.catch_up()
    assert stored(archive) == [0, 1, 2, 3]


async def test_two_sinks_leave_each_record_once_in_the_view(log, archive):
    decider = await decider_with_policy(log)
    sinks = [Sink(log, archive, trim_every=1000) for _ in range(2)]
    for sink in sinks:
        await sink.catch_up()
    archive.command("SYSTEM STOP MERGES")
    await ask(decider, action())
    for sink in sinks:
        await sink.catch_up()
    assert (stored(archive), stored(archive, "records")) == ([0, 1, 2, 2], [0, 1, 2])


async def test_the_log_is_trimmed_only_below_the_snapshot_the_window_and_the_sink(log, archive, monkeypatch):
    monkeypatch.setattr(limits, "REPLAY_EVENTS", 5)
    decider = await decider_with_policy(log, snapshot_every=20)
    await ask(decider, message("score=0.99"))
    sink = Sink(log, archive, trim_every=1)
    # A lone snapshot needs the whole log as its spare. With two, the older one's window is kept.
    for bounds in ((0, 24), (20, 46)):
        events = [action("read", session_id="other") for _ in range(20 + (bounds[0] > 0))]
        await decider.handle(events)
        await decider.close()
        await sink.catch_up()
        assert await log.bounds() == bounds

    restarted = Decider(log, snapshot_every=20)
    assert (await ask(restarted, events[-3]))["replayed"]
    assert (await ask(restarted, action()))["recommendation"] == "block"
    lines = [page async for page in Trail([log], archive, runs_sink=True, trim_every=1).verify()]
    assert lines[-1][0]["verified"]["records"] == 47


async def test_a_reader_waits_for_another_processs_sink_and_says_when_it_is_stuck(log, archive, monkeypatch):
    monkeypatch.setattr(trail_module, "STALLED_SECONDS", 0.1)
    await ask(await decider_with_policy(log), action())
    trail = Trail([log], archive, runs_sink=False, trim_every=1000)
    with pytest.raises(ArchiveError, match="3 records behind"):
        await trail.catch_up()
    await Sink(log, archive, trim_every=1000).catch_up()
    assert len(await anext(trail.records(RecordFilter(), UNSEEN))) == 3
