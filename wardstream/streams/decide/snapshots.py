"""A partition's state as bytes: compressed lines of JSON, a summary first."""

import asyncio
import io
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from wardstream.errors import WardstreamError
from wardstream.ledger.log import Damaged, Snapshot
from wardstream.ledger.merkle import Tree
from wardstream.ledger.records import Head
from wardstream.policy.state.tables import load_state
from wardstream.streams.decide.clock import Clock
from wardstream.streams.decide.partition import ChainStatus, Partition, Revision
from wardstream.streams.decide.replay_window import EVERY_LINE, Seen, Window
from wardstream.topics.encoding import Json, parse_json_unchecked, to_json_unchecked

SNAPSHOT_VERSION = 3
ROWS_A_LINE = 64
PAUSE_SECONDS = 0.001
WORK_FOR_A_PAUSE = 0.25


def take_snapshot(partition: Partition, is_urgent: Callable[[], bool] = lambda: True) -> Awaitable[Snapshot]:
    """Freezes the state at this call. The slow part is awaited, and lets verdicts through between lines."""
    revision = partition.revision
    summary = {
        "v": SNAPSHOT_VERSION,
        "partitions": partition.partitions,
        "revision": revision and asdict(revision),
        "next_input": dict(partition.next_input),
        "window_floors": dict(partition.window.floors),
        "clock": partition.clock,
        "peaks": [peak.hex() for peak in partition.tree.peaks],
        "seals": asdict(partition.status),
    }
    entries = partition.window.entries
    seen = zip(list(entries), list(entries.values()), strict=True)
    lines = chain([summary], _lines("rows", partition.tables.frozen_rows()), _lines("window", seen))
    referred_to = [partition.window.first_offset(partition.head.at)]
    referred_to += (approval.offset for _, _, approval in partition.tables.pending())
    return _compress(partition.head, min(referred_to), lines, is_urgent)


def _lines(name: str, items: Iterable[Any]) -> Iterator[Json]:
    remaining = iter(items)
    while some := list(islice(remaining, ROWS_A_LINE)):
        yield {name: some}


async def _compress(
    head: Head, keep_from: int, lines: Iterable[Json], is_urgent: Callable[[], bool]
) -> Snapshot:
    """It takes a fixed share of the time, so that verdicts wait no longer for a large state than for a small one."""
    compressor = zlib.compressobj(level=1)
    parts, work_until = [], 0.0
    for line in lines:
        parts.append(compressor.compress(to_json_unchecked(line) + b"\n"))
        if (paused := time.monotonic()) >= work_until:
            await asyncio.sleep(0 if is_urgent() else PAUSE_SECONDS)
            now = time.monotonic()
            work_until = now + (now - paused) * WORK_FOR_A_PAUSE
    return Snapshot(head, keep_from, b"".join([*parts, compressor.flush()]))


async def restore_snapshot(snapshot: Snapshot) -> Partition:
    try:
        lines = map(parse_json_unchecked, io.BytesIO(await asyncio.to_thread(zlib.decompress, snapshot.data)))
    except zlib.error as error:
        raise Damaged(f"the snapshot of chain {snapshot.head.chain} is damaged: {error}") from None
    summary = next(lines)
    if summary["v"] > SNAPSHOT_VERSION:
        raise WardstreamError(f"the snapshot has version {summary['v']}, which needs a newer wardstream")
    if summary["v"] == 1:
        summary = _from_format_1(summary, snapshot.head)
    partition = Partition(
        snapshot.head,
        summary["partitions"],
        revision=summary["revision"] and load_state(Revision, summary["revision"]),
        window=Window(summary["window_floors"]),
        next_input=summary["next_input"],
        tree=Tree(snapshot.head.seq + 1, map(bytes.fromhex, summary["peaks"])),
        status=load_state(ChainStatus, summary["seals"]),
        clock=Clock(*summary["clock"]),
    )
    for line in lines:
        for agent_id, change in line.get("rows", ()):
            partition.tables.apply(agent_id, change)
        for key, seen in line.get("window", ()):
            partition.window.remember(key, Seen(*seen))
        await asyncio.sleep(0)
    return partition


def _from_format_1(summary: Json, head: Head) -> Json:
    revision = summary["revision"] and asdict(Revision.recorded(*summary["revision"], is_format_1=True))
    floors = {EVERY_LINE: summary["window_floor_us"]}
    return summary | {
        "revision": revision,
        "window_floors": floors,
        "clock": Clock(head.time_us, head.time_us),
    }
