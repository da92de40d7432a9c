"""Opening a log's chains, and getting a partition's state back from its log."""

import asyncio
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from wardstream.ledger.log import DecisionLog, Fenced, LogError, follow, last_head
from wardstream.ledger.records import GENESIS, SALT_SIZE, Head, MalformedRecord, seal
from wardstream.streams.partition import Partition
from wardstream.streams.snapshots import restore_snapshot


class Recovered(NamedTuple):
    partition: Partition
    end: int
    """The next offset of the log, which is past any void records."""
    snapshot_head: Head | None


async def open_chains(logs: Sequence[DecisionLog]) -> None:
    """Give every empty log its genesis. Safe to repeat, and to run twice at once."""
    empty = [log for log in logs if (await log.bounds())[1] == 0]
    if not empty:
        return
    chains = [log.chain for log in logs]
    if logs[0] in empty:
        await _write_genesis(logs[0], uuid.uuid4().hex, chains)
    # Whoever opened the first chain has chosen the log's id.
    first = await last_head(logs[0])
    if first is None:
        raise LogError("the decision log holds entries that are not wardstream's")
    for log in empty:
        if log is not logs[0]:
            await _write_genesis(log, first.log_id, chains)


async def _write_genesis(log: DecisionLog, log_id: str, chains: list[int]) -> None:
    fields = {"kind": GENESIS, "event_id": f"genesis-{log_id}-{log.chain}", "chains": chains}
    record = seal(
        Head(log_id, log.chain),
        at=0,
        time_us=time.time_ns() // 1000,
        fields=fields,
        content={},
        salt=os.urandom(SALT_SIZE),
    )
    with suppress(Fenced):
        await log.append(0, [record.encode()])


async def recover(log: DecisionLog) -> Recovered:
    """The newest snapshot, then the records after it. It never starts blank where history is missing."""
    snapshot = await log.newest_snapshot()
    partition = await restore_snapshot(snapshot) if snapshot else None
    start, end = await log.bounds()
    needed = snapshot.head.at + 1 if snapshot else 0
    if not start <= needed <= end:
        raise LogError(
            f"chain {log.chain} needs its log from offset {needed}, but only {start} to {end} are kept: "
            "restore the log and its snapshots from a backup"
        )
    partition = await fold_log(log, partition, end)
    return Recovered(partition, end, snapshot.head if snapshot else None)


async def fold_log(log: DecisionLog, partition: Partition | None, end: int) -> Partition:
    async for records in follow(log, partition.head if partition else None, end):
        for record in records:
            if partition is None:
                partition = Partition(record.head, len(record.header["chains"]))
            try:
                if record.is_erased:
                    raise MalformedRecord("its content is gone, and no snapshot stands in for it")
                partition.fold(record, record.content())
            except MalformedRecord as error:
                raise LogError(
                    f"record {record.header['seq']} of chain {log.chain} is damaged: {error}"
                ) from None
    if partition is None:
        raise LogError(f"chain {log.chain} has no genesis record: run `wardstream topics create`")
    return partition


class Follower:
    """A reader's copy of a partition's state, which folds only what is new each time that it is asked for."""

    def __init__(self, log: DecisionLog) -> None:
        self._log = log
        self._partition: Partition | None = None
        self._turn = asyncio.Lock()

    async def current(self) -> Partition:
        async with self._turn:
            known, self._partition = self._partition, None
            start, end = await self._log.bounds()
            if known is not None and start <= known.head.at < end:
                self._partition = await fold_log(self._log, known, end)
            else:
                self._partition = (await recover(self._log)).partition
            return self._partition
