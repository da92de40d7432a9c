"""Copying chains from one archive to another, a page at a time."""

from collections.abc import Iterator

from wardstream.ledger.records import MalformedRecord, Record
from wardstream.sinks.clickhouse.archive import Archive, ArchiveError, ChainEnd
from wardstream.sinks.clickhouse.pages import PAGE_BYTES, PAGE_ROWS, chain_rows


def copy_chain(source: Archive, target: Archive, end: ChainEnd) -> Iterator[int]:
    """Gives the `seq` that it has come to. It goes on from where an earlier try stopped."""
    copied = next((one.seq for one in target.chain_ends() if one[:2] == end[:2]), -1)
    page, size = [], 0
    try:
        # The last insert may have landed in part. The archive collapses what is repeated.
        for row in chain_rows(source, end, ("header", "salt", "content"), after=max(copied - PAGE_ROWS, -1)):
            page.append(Record.from_row(row))
            size += len(row["content"])
            if len(page) == PAGE_ROWS or size >= PAGE_BYTES:
                target.insert(page)
                yield page[-1].head.seq
                page, size = [], 0
        if page:
            target.insert(page)
    except MalformedRecord as error:
        raise ArchiveError(
            f"a record to be copied is damaged ({error}): `wardstream verify` names it"
        ) from None
    if (stored := _count(target, end)) < (wanted := _count(source, end)):
        raise ArchiveError(
            f"the new archive has only {stored:,} of the {wanted:,} records of chain {end.chain}"
        )


def _count(archive: Archive, end: ChainEnd) -> int:
    of_chain = "log_id = {log_id:String} AND chain = {chain:UInt32}"
    sql = f"SELECT count() AS records FROM {archive.table} FINAL WHERE {of_chain}"
    return int(archive.query(sql, {"log_id": end.log_id, "chain": end.chain})[0]["records"])
