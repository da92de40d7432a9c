"""A snapshot counts only if the chain has its hash, and the one before it stands in."""

import json
import zlib

import pytest

from tests.support.deliveries import action, ask, decider_with_policy, message
from tests.support.snapshots import bytes_of, holding, rewritten, text_of
from wardstream.ledger.log import LogError
from wardstream.streams.decide.recovery import recover
from wardstream.streams.decide.snapshot_binding import binding_of
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.sink import Sink
from wardstream.topics import limits
from wardstream.topics.names import Topic


@pytest.fixture
async def trimmed(log, archive, monkeypatch):
    """A marked session, whose record is only in the snapshots by now."""
    monkeypatch.setattr(limits, "REPLAY_EVENTS", 2)
    decider = await decider_with_policy(log, snapshot_every=5)
    marking = await ask(decider, message("score=0.99", event_id="m"))
    for _ in range(3):
        await decider.handle([action("read", session_id="other") for _ in range(6)])
        await decider.close()
    await Sink(log, archive, trim_every=1).catch_up()
    assert (await log.bounds())[0] > marking["record"]["seq"]
    return log


async def unmarked(snapshot):
    return await rewritten(snapshot, lambda line: line.replace(b'["m",', b"[null,"))


def as_format_1(snapshot):
    summary = json.loads(text_of(bytes_of(snapshot)).partition(b"\n")[0])
    summary |= {"v": 1, "window_floor_us": 0, "revision": [*summary["revision"].values()][:3]}
    return holding(snapshot, zlib.compress(json.dumps(summary, separators=(",", ":")).encode() + b"\n"))


HARMS = {
    "edited": None,
    "passed off as format 1": as_format_1,
    "cut short": lambda snapshot: holding(snapshot, bytes_of(snapshot)[:-9]),
    "of another chain": lambda snapshot: snapshot._replace(head=snapshot.head._replace(hash="0" * 64)),
}


@pytest.mark.parametrize("harm", HARMS)
async def test_a_harmed_snapshot_gives_way_to_the_one_before(trimmed, settings, harm):
    newest, spare = await trimmed.snapshots()
    harmed = HARMS[harm](newest) if HARMS[harm] else await unmarked(newest)
    assert binding_of(harmed) != binding_of(newest)
    if settings is not None:  # A topic cannot be edited, so it is emptied first.
        async with Cluster.open(settings) as cluster:
            await cluster.delete_before(
                Topic.SNAPSHOTS, 0, (await cluster.reader.bounds(Topic.SNAPSHOTS, 0))[1]
            )
            await cluster.producer.send_and_wait(settings.topic(Topic.SNAPSHOTS), b"junk", key=b"junk")
    await trimmed.save_snapshot(spare, 0)
    await trimmed.save_snapshot(harmed, spare.head.seq)

    assert binding_of((await recover(trimmed)).snapshot.snapshot) == binding_of(spare)
    decider = Decider(trimmed, snapshot_every=1000)
    assert (await ask(decider, action()))["elevated_scrutiny"]
    await decider.close()
    assert (await recover(trimmed)).snapshot.snapshot.head.seq > newest.head.seq


@pytest.mark.parametrize("settings", [None], ids=["sqlite"])
async def test_with_no_sound_snapshot_a_trimmed_log_is_refused(trimmed):
    await trimmed.save_snapshot(await unmarked((await trimmed.snapshots())[0]), None)
    with pytest.raises(LogError, match=r"no record has its hash.*restore the log"):
        await recover(trimmed)
