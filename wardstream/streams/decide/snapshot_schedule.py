"""When a partition's state is saved. A snapshot is made, then recorded by the log's writer, and only then stored."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from wardstream.ledger.log import DecisionLog, LogError, Snapshot
from wardstream.streams.decide.clock import MINUTE_US
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.snapshot_binding import Choice
from wardstream.streams.decide.snapshots import take_snapshot

logger = logging.getLogger(__name__)

SNAPSHOT_AFTER_BYTES = 128 << 20
SNAPSHOT_AFTER_US = 50 * MINUTE_US
"""So that even a quiet log is trimmed, and erased content leaves Kafka within hours."""
SMALL_BYTES, SMALL_RECORDS = 1 << 16, 500
"""A snapshot of so small a state takes a few hundredths of a second."""
REWRITES_KEPT = 32
"""Each erasure leaves one or two until a snapshot is made, and each of them slows that snapshot."""


class SnapshotSchedule:
    def __init__(
        self, log: DecisionLog, every: int, record: Callable[[Awaitable[Snapshot]], Awaitable[None]]
    ) -> None:
        self._log = log
        self._every = every
        self._record = record
        self._taken_seq = self._taken_us = self._bytes_since = self._erasure_seq = 0
        self._stored_seq: int | None = None
        self._size = 0
        self._is_spare_wanted = self._is_urgent = False
        self._making: asyncio.Future[Snapshot] | None = None
        self._storing: asyncio.Task[None] | None = None

    def start_from(self, choice: Choice, partition: Partition) -> None:
        if self._making is not None:
            self._making.cancel()
        head = choice.snapshot.head if choice.snapshot else None
        self._making, self._stored_seq = None, head.seq if head else None
        self._taken_seq, self._size = (
            (head.seq, len(choice.snapshot.data)) if head and choice.snapshot else (0, 0)
        )
        self._taken_us = min(head.time_us if head else partition.head.time_us, partition.clock.last_us)
        # One of an older version has left all its rows in memory.
        is_outdated = self._size > SMALL_BYTES and partition.tables.origins.saved is None
        self._is_spare_wanted = is_outdated or not choice.has_spare

    def count_bytes(self, size: int) -> None:
        self._bytes_since += size

    async def begin_if_due(self, partition: Partition) -> None:
        """It is made in the background. After an erasure it is hurried: the ones before it still know more."""
        if (is_after_erasure := partition.status.erasure_seq > self._taken_seq) and self._may_wait(partition):
            await self.finish()
            self._begin(partition)
            await self.finish()
            is_after_erasure = False
        is_due = (
            is_after_erasure
            or self._is_spare_wanted
            # Less the record of the last one's hash.
            or partition.head.seq - self._taken_seq - (self._taken_seq > 0) >= self._every
            or abs(partition.clock.last_us - self._taken_us) >= SNAPSHOT_AFTER_US
            or self._bytes_since >= SNAPSHOT_AFTER_BYTES
        )
        if is_due and self._making is None and (self._storing is None or self._storing.done()):
            self._begin(partition)
        self._is_urgent |= is_after_erasure

    async def record_if_made(self) -> None:
        if self._making is not None and self._making.done():
            made, self._making = self._making, None
            await self._record(made)
            snapshot = made.result()
            self._size = len(snapshot.data)
            self._storing = asyncio.create_task(self._store(snapshot, self._erasure_seq))

    async def finish(self) -> None:
        if self._making is not None:
            self._is_urgent = True
            await asyncio.wait([self._making])
            await self.record_if_made()
        if self._storing is not None:
            await self._storing

    def _may_wait(self, partition: Partition) -> bool:
        is_small = self._size <= SMALL_BYTES and partition.head.seq - (self._stored_seq or 0) <= SMALL_RECORDS
        return is_small or len(partition.tables.origins.rewrites) >= REWRITES_KEPT

    def _begin(self, partition: Partition) -> None:
        self._taken_seq, self._taken_us = partition.head.seq, partition.clock.last_us
        self._erasure_seq, self._bytes_since = partition.status.erasure_seq, 0
        self._is_urgent = self._is_spare_wanted = False
        self._making = asyncio.ensure_future(take_snapshot(partition, lambda: self._is_urgent))

    async def _store(self, snapshot: Snapshot, erasure_seq: int) -> None:
        spare = self._stored_seq if (self._stored_seq or 0) >= erasure_seq else None
        try:
            await self._log.save_snapshot(snapshot, spare)
        except LogError as error:
            logger.warning("no snapshot of chain %d, so its next start is slower: %s", self._log.chain, error)
            return
        # With no erasure, the log from its genesis is the first snapshot's spare.
        self._stored_seq, self._is_spare_wanted = snapshot.head.seq, spare is None and erasure_seq > 0
