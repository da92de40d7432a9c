"""The decide stage for one partition: decide, write, and only then reply.

A crash before the write loses nothing that anyone saw. A crash after it loses only replies, and a resend
gets the stored one. When a write fails or is fenced, nobody knows which records landed, so the state is
dropped and folded again from the log.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

from wardstream.errors import WardstreamError
from wardstream.ledger.log import DecisionLog, Fenced, Snapshot, Unreadable
from wardstream.streams import metrics
from wardstream.streams.decide.batch import Batch, Delivery
from wardstream.streams.decide.bodies import clock_step_body, log_recovery_body
from wardstream.streams.decide.clock import SKEW_US
from wardstream.streams.decide.examined import Postponed
from wardstream.streams.decide.held_calls import held_calls
from wardstream.streams.decide.kinds.checkpoint import checkpoint_body, snapshot_body
from wardstream.streams.decide.kinds.key_change import key_change_body
from wardstream.streams.decide.kinds.key_revocation import key_revocation_body
from wardstream.streams.decide.kinds.migration import closed
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.queries import chain_status
from wardstream.streams.decide.recovery import recover
from wardstream.streams.decide.replies import StoredReply, stored_replies
from wardstream.streams.decide.snapshot_binding import binding_of
from wardstream.streams.decide.snapshot_schedule import SnapshotSchedule
from wardstream.streams.pool.processes import Pool
from wardstream.streams.signing.notary import Notary
from wardstream.streams.signing.signer import Signer
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event
from wardstream.topics.footprint import NOWHERE, Footprint
from wardstream.topics.requests import CheckpointRequest, ConfirmRequest, ExportRequest, Ping, Request

logger = logging.getLogger(__name__)

R = TypeVar("R", bound=Request)


class Decider:
    def __init__(
        self,
        log: DecisionLog,
        *,
        snapshot_every: int,
        footprint: Footprint = NOWHERE,
        notary: Notary | None = None,
        retention_days_in_file: int | None = None,
    ) -> None:
        self._retention_days_in_file = retention_days_in_file
        self._footprint = footprint
        self._log = log
        self._snapshots = SnapshotSchedule(log, snapshot_every, self._record_snapshot)
        self._signer = Signer(notary)
        self._partition: Partition | None = None
        self._end = 0
        self._is_unwritable = False
        self._turn = asyncio.Lock()

    async def settled(self) -> Partition:
        """The state with nothing in it that is not durable. It stays so until the caller next awaits."""
        async with self._turn:
            return await self._load()

    def chain_status(self) -> Json | None:
        return chain_status(self._partition) if self._partition else None

    async def handle(
        self, deliveries: Sequence[Delivery], pool: Pool | None = None
    ) -> list[Json | Postponed | None]:
        """A reply for each delivery, safe to send. With no deliveries it only does what time has made due."""
        async with self._turn:
            # Before all else, since folding it takes back what a clock that ran ahead has left.
            if (back_us := (await self._load()).clock.last_us - _now_us()) > SKEW_US:
                async with self._batch() as batch:
                    batch.record(clock_step_body(back_us))
            await self._sign_if_due(is_wanted=bool(_requests(deliveries, CheckpointRequest, ExportRequest)))
            await self._snapshots.record_if_made()
            held = await held_calls(
                self._log, (await self._load()).tables, _requests(deliveries, ConfirmRequest)
            )
            async with self._batch() as batch:
                batch.held_calls |= held
                batch.record_what_is_due(self._retention_days_in_file)
                results = batch.take_all(deliveries, pool)
                if self._is_unwritable and not batch.records and _requests(deliveries, Ping):
                    # Only a write can show that verdicts are possible again.
                    batch.record(log_recovery_body())
            await self._snapshots.begin_if_due(await self._load())
        offsets = {result.offset for result in results if isinstance(result, StoredReply)}
        stored = await stored_replies(self._log, offsets) if offsets else {}
        return [
            stored.get(result.offset) if isinstance(result, StoredReply) else result for result in results
        ]

    async def take_notices(self) -> list[Json]:
        """Of the prompts whose end has become durable since the last call. After a recovery, some come again."""
        async with self._turn:
            return self._partition.endings.take_notices() if self._partition else []

    async def sign_at_stop(self, *, even_if_early: bool = True) -> None:
        """So that no record is left outside a checkpoint."""
        try:
            async with self._turn:
                await self._sign_if_due(is_wanted=even_if_early)
        except WardstreamError as error:
            logger.error(
                "the last records of chain %d are not under a checkpoint: %s", self._log.chain, error
            )

    async def record(self, *bodies: Body) -> None:
        """For a command that holds the log, and so needs no event."""
        async with self._turn, self._batch() as batch:
            for body in bodies:
                batch.record(body)

    async def close(self) -> None:
        try:
            async with self._turn:
                await self._snapshots.finish()
        except WardstreamError as error:
            logger.warning("the last snapshot of chain %d is given up: %s", self._log.chain, error)

    async def _load(self) -> Partition:
        if self._partition is None:
            kept = await self._signer.kept_checkpoints()
            partition, self._end, snapshot = await recover(self._log)
            if partition.status.successor:
                raise closed(partition.status.successor)
            self._signer.take_up(partition, kept, _now_us())
            partition.tables.secret = await self._log.secret(partition.head) or new_secret()
            await self._log.keep_secret(partition.tables.secret)
            partition.endings.keep_latest(partition.head.time_us)
            self._snapshots.start_from(snapshot, partition)
            self._partition = partition
        return self._partition

    async def _sign_if_due(self, *, is_wanted: bool) -> None:
        """Each in a write of its own, so that a checkpoint is only ever signed over durable records."""
        partition = await self._load()
        if keyring := self._signer.key_to_record(partition, _now_us(), is_wanted=is_wanted):
            async with self._batch() as batch:
                batch.record(key_change_body(keyring))
            is_wanted = True
        if revoked := self._signer.revocations_to_record(partition):
            async with self._batch() as batch:
                batch.record(key_revocation_body(revoked))
            is_wanted = True
        if key := self._signer.key_if_due(partition, _now_us(), is_wanted=is_wanted):
            async with self._batch() as batch:
                batch.record(checkpoint_body(partition, key))
            await self._signer.note_signed(partition, _now_us())

    async def _record_snapshot(self, made: Awaitable[Snapshot]) -> None:
        try:
            binding = await asyncio.to_thread(binding_of, await made)
        except Unreadable:
            self._partition = None
            raise
        partition = await self._load()
        key = self._signer.key_of(partition)
        async with self._batch() as batch:
            batch.record(snapshot_body(binding, partition, key))
        if key is not None:
            await self._signer.note_signed(partition, _now_us())

    @asynccontextmanager
    async def _batch(self) -> AsyncIterator[Batch]:
        """Its records are durable once the block is left."""
        partition = await self._load()
        try:
            batch = Batch(partition, self._end, _now_us(), self._footprint, self._signer.key_of(partition))
            yield batch
            if values := [record.encode() for record in batch.records]:
                await self._log.append(self._end, values)
                self._is_unwritable = False
        except BaseException as error:
            self._partition = None
            self._is_unwritable = not isinstance(error, Fenced)
            raise
        self._end += len(values)
        self._snapshots.count_bytes(sum(map(len, values)))
        metrics.count_records(batch.records, batch.sent_us, _now_us())


def new_secret() -> str:
    return secrets.token_hex(16)


def _now_us() -> int:
    return time.time_ns() // 1000


def _requests(deliveries: Sequence[Delivery], *kinds: type[R]) -> list[R]:
    events = (one.item for one in deliveries if isinstance(one.item, Event))
    return [event.request for event in events if isinstance(event.request, kinds)]
