"""One chain's records from any point on: from the log, or from the archive where the log is trimmed."""

import asyncio

from wardstream.ledger.log import DecisionLog, LogError, chained, follow, record_at
from wardstream.ledger.records import Head, Record
from wardstream.sinks.clickhouse.archive import Archive, ChainEnd
from wardstream.sinks.clickhouse.lineage import Lineage
from wardstream.sinks.clickhouse.pages import PAGE_BYTES, PAGE_ROWS, chain_rows
from wardstream.sinks.clickhouse.rows import RAW_COLUMNS


class Feed:
    def __init__(self, log: DecisionLog, archive: Archive) -> None:
        self.log = log
        self._archive = archive
        self._log_id: str | None = None

    async def page_after(self, cursor: Head) -> list[Record]:
        """Empty when there is nothing new. It leaves a gap only where the archive has lost records."""
        if self._log_id not in (None, cursor.log_id):
            rest = await asyncio.to_thread(self._archived, cursor, cursor.seq, cursor.seq + PAGE_ROWS)
            return rest or await self.page_after(Head(self._log_id, cursor.chain))
        start, end = await self.log.bounds()
        if cursor.at + 1 < start:
            first = await record_at(self.log, start)
            if first.head.seq > cursor.seq + 1:
                archived = await asyncio.to_thread(self._archived, cursor, cursor.seq, first.head.seq - 1)
                return archived or [first]
        try:
            async for entries in self.log.read(max(cursor.at + 1, start), end):
                # In a thread, so that a backlog does not keep the event loop from its verdicts.
                if records := await asyncio.to_thread(chained, self.log, cursor, entries):
                    return records
        except LogError:
            if (await self.log.bounds())[0] == start:
                raise
            return await self.page_after(cursor)  # It was trimmed meanwhile.
        return []

    async def find(self, head: Head) -> Record | None:
        if (record := await self._logged(head)) is not None:
            return record
        archived = await asyncio.to_thread(self._archived, head, head.seq - 1, head.seq)
        return next((record for record in archived if record.hash == head.hash), None)

    async def rejoined(self, cursor: Head) -> Head:
        """The cursor or, in a log that was replaced or restored since, the last record that is no newer."""
        start, end = await self.log.bounds()
        head = (await record_at(self.log, start)).head
        if head.log_id == cursor.log_id and (cursor.at < start or await self._logged(cursor)):
            return cursor
        if head.log_id != cursor.log_id:
            lineage = await asyncio.to_thread(Lineage, self._archive)
            if cursor[:2] in lineage.earlier(head.log_id, head.chain):
                self._log_id = head.log_id  # The rest of the chain that it was migrated from comes first.
                return cursor
        async for records in follow(self.log, head, end):
            for record in records:
                if record.head.time_us > cursor.time_us:
                    return head
                head = record.head
        return head

    async def _logged(self, head: Head) -> Record | None:
        start, end = await self.log.bounds()
        if not start <= head.at < end:
            return None
        record = await record_at(self.log, head.at)
        return record if record.hash == head.hash else None

    def _archived(self, of: Head, after: int, last: int) -> list[Record]:
        records, size = [], 0
        for row in chain_rows(
            self._archive, ChainEnd(of.log_id, of.chain, last, 0), RAW_COLUMNS, after=after
        ):
            records.append(Record.from_row(row))
            size += len(row["content"])
            if len(records) == PAGE_ROWS or size >= PAGE_BYTES:
                break
        return records
