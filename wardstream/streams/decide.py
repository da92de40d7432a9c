"""The decide stage for one partition: decide, write, and only then reply.

A crash before the write loses nothing that anyone saw. A crash after it loses only replies, and a resend
gets the stored one. When a write fails or is fenced, nobody knows which records landed, so the state is
dropped and folded again from the log.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Collection, Sequence

from wardstream.ledger.log import DecisionLog, Fenced, LogError, Snapshot
from wardstream.ledger.records import MalformedRecord, Record
from wardstream.streams.batch import Batch, Delivery, Stored, reply_from
from wardstream.streams.partition import Partition
from wardstream.streams.recovery import recover
from wardstream.streams.snapshots import take_snapshot
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event
from wardstream.topics.requests import Ping

logger = logging.getLogger(__name__)

SNAPSHOT_AFTER_BYTES = 128 << 20
READ_THROUGH = 64
"""Stored replies that lie this close together are fetched in one read."""


class Decider:
    def __init__(self, log: DecisionLog, *, snapshot_every: int, own_paths: tuple[str, ...] = ()) -> None:
        self._own_paths = own_paths
        self._log = log
        self._snapshot_every = snapshot_every
        self._partition: Partition | None = None
        self._end = 0
        self._is_unwritable = False
        self._snapshot_seq = 0
        self._bytes_since_snapshot = 0
        self._saving: asyncio.Task[None] | None = None

    async def load(self) -> Partition:
        if self._partition is None:
            self._partition, self._end, self._snapshot_seq = await recover(self._log)
        return self._partition

    async def handle(self, deliveries: Sequence[Delivery]) -> list[Json | None]:
        """A reply for each delivery, safe to send. One call at a time; with no deliveries it only expires."""
        partition = await self.load()
        try:
            batch = Batch(partition, self._end, time.time_ns() // 1000, self._own_paths)
            batch.expire_approvals()
            results = [batch.take(delivery) for delivery in deliveries]
            if self._is_unwritable and not batch.records and any(map(_is_ping, deliveries)):
                # Only a write can show that verdicts are possible again.
                batch.record_recovery()
            values = [record.encode() for record in batch.records]
            if values:
                await self._log.append(self._end, values)
                self._is_unwritable = False
        except BaseException as error:
            self._partition = None
            self._is_unwritable = not isinstance(error, Fenced)
            raise
        self._end += len(values)
        self._bytes_since_snapshot += sum(map(len, values))
        self._snapshot_if_due(partition)
        stored = await self._stored_replies(
            {result.offset for result in results if isinstance(result, Stored)}
        )
        return [stored.get(result.offset) if isinstance(result, Stored) else result for result in results]

    async def close(self) -> None:
        if self._saving is not None:
            await self._saving

    async def _stored_replies(self, offsets: Collection[int]) -> dict[int, Json]:
        ranges: list[list[int]] = []
        for offset in sorted(offsets):
            if ranges and offset - ranges[-1][1] < READ_THROUGH:
                ranges[-1][1] = offset + 1
            else:
                ranges.append([offset, offset + 1])
        replies = {}
        for start, end in ranges:
            async for entries in self._log.read(start, end):
                replies.update(
                    {offset: _stored_reply(offset, value) for offset, value in entries if offset in offsets}
                )
        return {offset: reply for offset, reply in replies.items() if reply is not None}

    def _snapshot_if_due(self, partition: Partition) -> None:
        is_due = (
            partition.head.seq - self._snapshot_seq >= self._snapshot_every
            or self._bytes_since_snapshot >= SNAPSHOT_AFTER_BYTES
        )
        if is_due and (self._saving is None or self._saving.done()):
            self._snapshot_seq, self._bytes_since_snapshot = partition.head.seq, 0
            self._saving = asyncio.create_task(self._save(take_snapshot(partition)))

    async def _save(self, snapshot: Awaitable[Snapshot]) -> None:
        try:
            await self._log.save_snapshot(await snapshot)
        except LogError as error:
            logger.warning("no snapshot of chain %d, so its next start is slower: %s", self._log.chain, error)


def _is_ping(delivery: Delivery) -> bool:
    return isinstance(delivery.item, Event) and isinstance(delivery.item.request, Ping)


def _stored_reply(offset: int, value: bytes) -> Json | None:
    try:
        record = Record.decode(value)
        return reply_from(record, record.content(), replayed=True)
    except MalformedRecord as error:
        logger.error("the record at offset %d is damaged, so its verdict is not repeated: %s", offset, error)
        return None
