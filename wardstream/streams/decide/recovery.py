"""Opening a log's chains, and getting a partition's state back from its log."""

import asyncio
import logging
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from wardstream.ledger.chain import placed_record
from wardstream.ledger.log import Damaged, DecisionLog, Fenced, LostState, follow, record_at
from wardstream.ledger.records import SALT_SIZE, Head, MalformedRecord, seal
from wardstream.streams.decide.folding import fold
from wardstream.streams.decide.kinds.genesis import genesis_body
from wardstream.streams.decide.kinds.migration import UNFINISHED, closed
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.snapshot_binding import Choice, last_head, sound_snapshot
from wardstream.streams.decide.snapshots import restore_snapshot, take_snapshot

logger = logging.getLogger(__name__)

RECORDS_A_SLICE = 32
FOLLOWED_IN_MEMORY = 20_000
FOLLOWER_IDLE_SECONDS = 600


class Recovered(NamedTuple):
    partition: Partition
    end: int
    """The next offset of the log, which is past any void records."""
    snapshot: Choice


async def open_chains(logs: Sequence[DecisionLog]) -> bool:
    """Give a new log its geneses, and say whether it was one. Safe to repeat, and to run twice at once."""
    ends = [(await log.bounds())[1] for log in logs]
    if all(ends):
        return False
    chains = [log.chain for log in logs]
    # Only an opening that was cut short is finished. Any other empty chain has been lost, or was never listed.
    used = [log for log, end in zip(logs, ends, strict=True) if await _has_been_used(log, end)]
    if used or (ends[0] and (await record_at(logs[0], 0)).header.get("chains") != chains):
        raise LostState(
            f"chain {ends.index(0)} of the decision log is empty, though the log has been in use: restore it "
            "with its snapshots from a backup"
        )
    if not ends[0]:
        await _write_genesis(logs[0], uuid.uuid4().hex, chains)
    # Whoever opened the first chain has chosen the log's id.
    first = await record_at(logs[0], 0)
    if first.header.get("continues"):
        raise LostState(UNFINISHED)
    for log, end in zip(logs[1:], ends[1:], strict=True):
        if not end:
            await _write_genesis(log, first.head.log_id, chains)
    return True


async def _has_been_used(log: DecisionLog, end: int) -> bool:
    return bool(await log.snapshots(loaded=0)) or (
        end > 0 and (head := await last_head(log)) is not None and head.seq > 0
    )


async def _write_genesis(log: DecisionLog, log_id: str, chains: list[int]) -> None:
    header, content = genesis_body(log_id, log.chain, chains)
    record = seal(
        Head(log_id, log.chain),
        at=0,
        time_us=time.time_ns() // 1000,
        fields=vars(header),
        content=vars(content),
        salt=os.urandom(SALT_SIZE),
    )
    with suppress(Fenced):
        await log.append(0, [record.encode()])


async def recover(log: DecisionLog) -> Recovered:
    """The newest sound snapshot, then the records after it. It never starts blank where history is missing."""
    choice = await sound_snapshot(log)
    start, end = await log.bounds()
    try:
        if choice.snapshot is None and start > 0:
            await _refuse_if_closed(log, start)
            raise Damaged(
                f"chain {log.chain} has no snapshot, and its records before offset {start} are gone"
            )
        partition = await fold_log(
            log, await restore_snapshot(choice.snapshot) if choice.snapshot else None, end
        )
        if choice.snapshot is None and partition.status.continues:
            # What a migration carries over is in no record, since an erasure could not reach it there.
            if not choice.rejected and not partition.status.checkpoint:
                raise LostState(UNFINISHED)
            raise Damaged(f"chain {log.chain} has no snapshot of the state that was migrated to it")
    except Damaged as error:
        if choice.snapshot is not None:
            raise
        causes = "; ".join([*choice.rejected, str(error)])
        raise Damaged(f"{causes}: restore the log and its snapshots from a backup") from None
    for cause in choice.rejected:
        logger.error("chain %d is recovered from further back: %s", log.chain, cause)
    return Recovered(partition, end, choice)


async def _refuse_if_closed(log: DecisionLog, start: int) -> None:
    """A migration leaves only its own record."""
    async for entries in log.read(start, min(start + 1, (await log.bounds())[1])):
        if (record := placed_record(*entries[0])) and (successor := record.header.get("successor")):
            raise closed(successor)


async def fold_log(log: DecisionLog, partition: Partition | None, end: int) -> Partition:
    async for records in follow(log, partition.head if partition else None, end):
        for record in records:
            if partition is None:
                partition = Partition(record.head, len(record.header["chains"]))
            try:
                if record.is_erased:
                    raise MalformedRecord("its content is gone, and no snapshot stands in for it")
                fold(partition, record, record.body())
            except MalformedRecord as error:
                raise Damaged(
                    f"record {record.header['seq']} of chain {log.chain} is damaged: {error}"
                ) from None
            if record.header["seq"] % RECORDS_A_SLICE == 0:
                await asyncio.sleep(0)  # The sink and the listings fold beside verdicts.
    if partition is None:
        raise Damaged(f"chain {log.chain} has no genesis record: run `wardstream topics create`")
    return partition


class Follower:
    """A reader's copy of a partition's state, which folds only what is new each time that it is asked for."""

    def __init__(self, log: DecisionLog) -> None:
        self._log = log
        self._partition: Partition | None = None
        self._saved_seq = 0
        self._turn = asyncio.Lock()
        self._dropping: asyncio.TimerHandle | None = None

    async def current(self) -> Partition:
        async with self._turn:
            known, self._partition = self._partition, None
            start, end = await self._log.bounds()
            if known is not None and start <= known.head.at < end:
                read_to, partition = known.head, await fold_log(self._log, known, end)
            else:
                read_to, (partition, _, choice) = None, await recover(self._log)
                self._saved_seq = choice.snapshot.head.seq if choice.snapshot else 0
            if partition.head != read_to:
                partition.tables.secret = await self._log.secret(partition.head)
            has_grown = partition.head.seq - self._saved_seq > FOLLOWED_IN_MEMORY
            if has_grown or partition.status.erasure_seq > self._saved_seq:
                # One of its own, which is never stored: rows leave memory, and what is erased leaves the file.
                self._saved_seq = (await take_snapshot(partition)).head.seq
            self._keep(partition)
            return partition

    def _keep(self, partition: Partition) -> None:
        """Not for long, since a follower that nobody asks hears of no erasure."""
        if self._dropping is not None:
            self._dropping.cancel()
        self._partition = partition
        self._dropping = asyncio.get_running_loop().call_later(FOLLOWER_IDLE_SECONDS, self._drop)

    def _drop(self) -> None:
        self._partition = None
