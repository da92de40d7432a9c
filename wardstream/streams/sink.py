"""The sink stage for one chain: valid records go from the log to the archive.

Its only bookmark is the archive's last row, so a crash can repeat an insert but never skip one, and the
archive collapses a repeated row.
"""

import asyncio
import logging
from collections.abc import Sequence

from wardstream.ledger.log import DecisionLog, Entry, LogError, chained, record_at
from wardstream.ledger.records import Head, MalformedRecord, Record, shown_time
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.erasing import blank, recorded_erasure
from wardstream.sinks.clickhouse.lineage import Lineage
from wardstream.sinks.clickhouse.state import RESHAPING_KINDS, insert_changes
from wardstream.streams.state_copy import renew_state_copy

logger = logging.getLogger(__name__)

TRIM_AFTER_US = 15 * 60 * 1_000_000


async def archived_head(log: DecisionLog, archive: Archive) -> tuple[Record, bool]:
    """The record to go on from, and whether the archive has it."""
    start, end = await log.bounds()
    if start == end:
        raise LogError(f"chain {log.chain} is empty: run `wardstream topics create`")
    first = await record_at(log, start)
    for stored in await asyncio.to_thread(archive.chain_ends):
        if (stored.log_id, stored.chain) == (first.head.log_id, log.chain) and stored.log_offset >= start:
            if stored.log_offset >= end:
                raise LogError(f"the archive has records of chain {log.chain} that the decision log lacks")
            # The link is taken from the log, so an altered row cannot make later records look void.
            return await record_at(log, stored.log_offset), True
    return first, False


async def carry_out_erasures(log: DecisionLog, archive: Archive, log_id: str) -> bool:
    """Blank all that the chain's archived erasures cover. Safe to repeat. False if it has to be."""
    await renew_state_copy(log, archive, log_id)
    earlier = (await asyncio.to_thread(Lineage, archive)).earlier(log_id, log.chain)
    for chain in (*earlier, (log_id, log.chain)):
        if erasure := await asyncio.to_thread(recorded_erasure, archive, *chain):
            await asyncio.to_thread(blank, archive, *chain, erasure)
    return erasure is None or await log.blank(erasure)


class Sink:
    def __init__(self, log: DecisionLog, archive: Archive, *, trim_every: int) -> None:
        self._log = log
        self._archive = archive
        self._trim_every = trim_every
        self._head: Head | None = None
        self._next_offset = 0
        self._trimmed_seq = self._trimmed_us = 0
        self._may_have_erasures = True

    async def resume(self) -> int:
        """The offset to read from."""
        if self._head is None:
            record, is_archived = await archived_head(self._log, self._archive)
            if not is_archived:
                if record.head.seq > 0:
                    logger.error(
                        "the archive has lost records of chain %d that the log no longer keeps",
                        self._log.chain,
                    )
                    await renew_state_copy(
                        self._log, self._archive, record.head.log_id, as_of=record.head.seq
                    )
                await self._insert([record])
            self._head, self._next_offset = record.head, record.head.at + 1
            # Also for a crash half-way through one, and for rows that a restore or a deposed sink brought back.
            self._may_have_erasures = True
            self._trimmed_us = shown_time(record.header)
        return self._next_offset

    async def copy_state_again(self) -> None:
        """For a worker that takes a chain over, perhaps from one of a release that archived no changes."""
        record, _ = await archived_head(self._log, self._archive)
        await renew_state_copy(self._log, self._archive, record.head.log_id, as_of=record.head.seq)

    async def deliver(self, entries: Sequence[Entry]) -> None:
        """Take entries that someone else has read, unless they leave a gap."""
        if entries[0].offset > await self.resume():
            await self.catch_up()
        else:
            await self._absorb(entries)
            await self._erase_if_due()

    async def catch_up(self) -> None:
        start, end = await self._log.bounds()
        if start > self._next_offset:
            self._head = None  # Another sink has been here, and has trimmed the log.
        async for entries in self._log.read(await self.resume(), end):
            await self._absorb(entries)
        await self._erase_if_due()

    async def _erase_if_due(self) -> None:
        if self._may_have_erasures and self._head is not None:
            self._may_have_erasures = not await carry_out_erasures(
                self._log, self._archive, self._head.log_id
            )

    async def _absorb(self, entries: Sequence[Entry]) -> None:
        if records := chained(self._log, self._head, entries):
            await self._insert(records)
            self._head = records[-1].head
            self._may_have_erasures |= any(record.header["kind"] in RESHAPING_KINDS for record in records)
            await self._trim_if_due(records[-1])
        self._next_offset = max(self._next_offset, entries[-1].offset + 1)

    async def _insert(self, records: Sequence[Record]) -> None:
        try:
            # First, so that a record in the archive has its changes there too.
            await asyncio.to_thread(insert_changes, self._archive, records)
            await asyncio.to_thread(self._archive.insert, records)
        except BaseException as error:
            self._head = None  # The insert may have landed.
            if isinstance(error, MalformedRecord):
                raise LogError(f"a record of chain {self._log.chain} is damaged: {error}") from None
            raise

    async def _trim_if_due(self, archived: Record) -> None:
        head, now_us = archived.head, shown_time(archived.header)
        if (
            head.seq - self._trimmed_seq >= self._trim_every
            or abs(now_us - self._trimmed_us) >= TRIM_AFTER_US
        ):
            self._trimmed_seq, self._trimmed_us = head.seq, now_us
            # A lone snapshot has only the log beneath it to fall back on.
            if len(snapshots := await self._log.snapshots(loaded=0)) > 1:
                await self._log.trim(min(head.at, *(snapshot.keep_from for snapshot in snapshots)))
