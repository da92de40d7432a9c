"""Checking one chain of the archive: the audit of its records, and each column against its row's record."""

from collections.abc import Iterator
from contextlib import closing

from wardstream.ledger.audit import ChainAudit
from wardstream.ledger.chain import BrokenChain
from wardstream.ledger.records import Head, MalformedRecord, Record
from wardstream.sinks.clickhouse.archive import Archive, ChainEnd
from wardstream.sinks.clickhouse.pages import chain_rows
from wardstream.sinks.clickhouse.rows import COLUMNS, row_of
from wardstream.topics.encoding import Json
from wardstream.trail.quick_check import compared_pages, pass_sound_rows

# The client spells a text that is not UTF-8 in hex, so an id would read the same with its bytes in its place.
_IS_TEXT = f"isValidUTF8(toString(({', '.join(COLUMNS)}))) AS is_text"


def check_chain(archive: Archive, end: ChainEnd, audit: ChainAudit, anchor: Head | None) -> Iterator[int]:
    """Gives the number of rows that each page has passed, and raises `BrokenChain` at the first bad one."""
    tree = audit.tree
    with closing(compared_pages(archive, end)) as pages:
        for last, page in pages:
            first = tree.size
            pass_sound_rows(page, audit, last if anchor is None else min(last, anchor.seq - 1))
            if tree.size <= last:
                _check_closely(archive, end._replace(seq=last), audit, anchor)
            yield tree.size - first
    if anchor is not None and tree.size <= anchor.seq:
        raise BrokenChain(end.log_id, end.chain, tree.size, "it is missing, with all that follow it")


def _check_closely(archive: Archive, end: ChainEnd, audit: ChainAudit, anchor: Head | None) -> None:
    for row in chain_rows(archive, end, (*COLUMNS, _IS_TEXT), after=audit.tree.size - 1):
        if row["seq"] > audit.tree.size:
            break
        if fault := "it is there twice" if row["seq"] < audit.tree.size else _row_fault(row, audit, anchor):
            raise BrokenChain(end.log_id, end.chain, row["seq"], fault, row["event_id"])
    if audit.tree.size <= end.seq:
        raise BrokenChain(end.log_id, end.chain, audit.tree.size, "it is missing")


def _row_fault(row: Json, audit: ChainAudit, anchor: Head | None) -> str | None:
    try:
        record = Record.from_row(row)
        audit.add(record.header_bytes, record.salt, record.content_bytes, row["hash"])
        derived = row_of(record)
    except BrokenChain as error:
        return error.cause
    except MalformedRecord as error:
        return str(error)
    except (TypeError, AttributeError, ValueError):
        return "a field of its header or content has the wrong type"
    if column := next((name for name in COLUMNS if derived[name] != row[name]), None):
        return f"its column `{column}` is not what was recorded"
    if not row["is_text"]:
        return "one of its columns is not UTF-8"
    if anchor is not None and row["seq"] > anchor.seq:
        return "the decision log has no such record"
    if anchor is not None and row["seq"] == anchor.seq and anchor.hash != record.hash:
        return "it differs from the decision log, so it or an earlier record was rewritten"
    return None
