"""A partition's state as bytes: compressed lines of JSON, a summary first. And when to save it."""

import asyncio
import logging
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from wardstream.ledger.log import DecisionLog, LogError, Snapshot
from wardstream.ledger.merkle import Tree
from wardstream.ledger.records import Head
from wardstream.policy.document import parse_policy
from wardstream.streams.partition import Partition, Revision, Seals
from wardstream.streams.window import Seen, Window
from wardstream.topics.encoding import Json, own_json, read_own_json

logger = logging.getLogger(__name__)

SNAPSHOT_VERSION = 1
ROWS_A_LINE = 64
PAUSE_SECONDS = 0.001
WORK_FOR_A_PAUSE = 0.25
SNAPSHOT_AFTER_BYTES = 128 << 20
SNAPSHOT_AFTER_US = 50 * 60 * 1_000_000
"""So that even a quiet log is trimmed, and erased content leaves Kafka within hours."""


class SnapshotSchedule:
    def __init__(self, log: DecisionLog, every: int) -> None:
        self._log = log
        self._every = every
        self._taken = Head("", log.chain)
        self._bytes_since = 0
        self._saving: asyncio.Task[None] | None = None
        self._is_awaited = False

    def start_from(self, head: Head) -> None:
        self._taken = head

    def count_bytes(self, size: int) -> None:
        self._bytes_since += size

    async def take_if_due(self, partition: Partition) -> None:
        """It is saved in the background. After an erasure it is waited for: the one before it still knows more."""
        head = partition.head
        follows_erasure = partition.seals.erasure_seq > self._taken.seq
        if follows_erasure:
            await self.finish()
        is_due = (
            follows_erasure
            or head.seq - self._taken.seq >= self._every
            or head.time_us - self._taken.time_us >= SNAPSHOT_AFTER_US
            or self._bytes_since >= SNAPSHOT_AFTER_BYTES
        )
        if is_due and (self._saving is None or self._saving.done()):
            self._taken, self._bytes_since, self._is_awaited = head, 0, False
            self._saving = asyncio.create_task(self._save(take_snapshot(partition, lambda: self._is_awaited)))
        if follows_erasure:
            await self.finish()

    async def finish(self) -> None:
        if self._saving is not None:
            self._is_awaited = True
            await self._saving

    async def _save(self, snapshot: Awaitable[Snapshot]) -> None:
        try:
            await self._log.save_snapshot(await snapshot)
        except LogError as error:
            logger.warning("no snapshot of chain %d, so its next start is slower: %s", self._log.chain, error)


def take_snapshot(partition: Partition, is_urgent: Callable[[], bool] = lambda: True) -> Awaitable[Snapshot]:
    """Freezes the state at this call. The slow part is awaited, and lets verdicts through between lines."""
    revision = partition.revision
    summary = {
        "v": SNAPSHOT_VERSION,
        "partitions": partition.partitions,
        "revision": revision and [revision.number, revision.digest, revision.policy.model_dump()],
        "next_input": dict(partition.next_input),
        "window_floor_us": partition.window.floor_us,
        "peaks": [peak.hex() for peak in partition.tree.peaks],
        "seals": asdict(partition.seals),
    }
    entries = partition.window.entries
    seen = zip(list(entries), list(entries.values()), strict=True)
    lines = chain([summary], _lines("rows", partition.tables.frozen_rows()), _lines("window", seen))
    referred_to = [partition.head.at, *(seen.offset for seen in islice(entries.values(), 1))]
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
        parts.append(compressor.compress(own_json(line) + b"\n"))
        if (paused := time.monotonic()) >= work_until:
            await asyncio.sleep(0 if is_urgent() else PAUSE_SECONDS)
            now = time.monotonic()
            work_until = now + (now - paused) * WORK_FOR_A_PAUSE
    return Snapshot(head, keep_from, b"".join([*parts, compressor.flush()]))


async def restore_snapshot(snapshot: Snapshot) -> Partition:
    try:
        lines = map(read_own_json, zlib.decompress(snapshot.data).splitlines())
    except zlib.error as error:
        raise LogError(f"the snapshot of chain {snapshot.head.chain} is damaged: {error}") from None
    summary = next(lines)
    if summary["v"] > SNAPSHOT_VERSION:
        raise LogError(f"the snapshot has version {summary['v']}, which needs a newer wardstream")
    partition = Partition(
        snapshot.head,
        summary["partitions"],
        window=Window(summary["window_floor_us"]),
        next_input=summary["next_input"],
        tree=Tree(snapshot.head.seq + 1, map(bytes.fromhex, summary["peaks"])),
        seals=Seals(**summary["seals"]),
    )
    if summary["revision"]:
        number, digest, document = summary["revision"]
        partition.revision = Revision(number, digest, parse_policy(document))
    for line in lines:
        for agent_id, change in line.get("rows", ()):
            partition.tables.apply(agent_id, change)
        partition.window.entries.update((key, Seen(*seen)) for key, seen in line.get("window", ()))
        await asyncio.sleep(0)
    return partition
