"""Checking the archive: every hash, every link and every column."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wardstream.errors import WardstreamError
from wardstream.ledger.chain import BrokenChain, link_fault
from wardstream.ledger.records import Head, MalformedRecord, Record
from wardstream.sinks.clickhouse import Archive, ChainEnd
from wardstream.sinks.queries import chain_rows
from wardstream.sinks.rows import COLUMNS, record_of, row_of
from wardstream.sinks.schema import VIEWS
from wardstream.topics.encoding import Json

PROGRESS_EVERY = 4096


class Progress(NamedTuple):
    records: int
    total: int
    chains: int


class Unaccounted(WardstreamError):
    """The archive shows something that no record stands for."""


def verify_archive(
    archive: Archive, ends: Sequence[ChainEnd], logged: Sequence[Head], *, other_logs: bool = False
) -> Iterator[Progress]:
    """Yields progress, and raises `BrokenChain` at the first bad record.

    `logged` are where the decision log says that the chains end. Links alone show neither a tail that was
    cut or added, nor a rewrite, nor a chain that was made up whole.
    """
    total = sum(end.seq + 1 for end in ends)
    anchors = {(head.log_id, head.chain): head for head in logged}
    expected = set(anchors)
    checked = 0
    for end in ends:
        for record in _verified_chain(archive, end, anchors.get((end.log_id, end.chain))):
            if record.header["seq"] == 0:
                expected.update((end.log_id, chain) for chain in record.header.get("chains", ()))
            checked += 1
            if checked % PROGRESS_EVERY == 0:
                yield Progress(checked, total, len(ends))
    if missing := expected - {(end.log_id, end.chain) for end in ends}:
        raise BrokenChain(*min(missing), 0, "the whole chain is missing")
    if not other_logs and (foreign := [end for end in ends if (end.log_id, end.chain) not in anchors]):
        raise Unaccounted(
            f"chain {foreign[0].chain} of log {foreign[0].log_id} is not in this deployment's decision log, so it "
            "may be made up; if it is an earlier or another deployment's, pass --other-logs"
        )
    _check_views(archive)
    yield Progress(checked, total, len(ends))


def _verified_chain(archive: Archive, end: ChainEnd, anchor: Head | None) -> Iterator[Record]:
    head: Head | None = None
    for row in chain_rows(archive, end, COLUMNS):
        seq = head.seq + 1 if head else 0
        if row["seq"] > seq:
            raise BrokenChain(end.log_id, end.chain, seq, "it is missing")
        try:
            record = record_of(row)
            fault = (
                "it is there twice"
                if row["seq"] < seq
                else _column_fault(row, record) or link_fault(head, record)
            )
        except MalformedRecord as error:
            fault = str(error)
        if fault is None and anchor is not None and anchor.seq == seq and anchor.hash != record.hash:
            fault = "it differs from the decision log, so it or an earlier record was rewritten"
        if fault is None and anchor is not None and seq > anchor.seq:
            fault = "the decision log has no such record"
        if fault is not None:
            raise BrokenChain(end.log_id, end.chain, row["seq"], fault, row["event_id"])
        head = record.head
        yield record
    stored = head.seq if head else -1
    if stored < max(end.seq, anchor.seq if anchor else -1):
        raise BrokenChain(end.log_id, end.chain, stored + 1, "it is missing, with all that follow it")


def _check_views(archive: Archive) -> None:
    """Dashboards read the views, so a doctored one shows what no hash covers."""
    for name, select in VIEWS.items():
        same = archive.query(
            "SELECT 1 FROM system.tables WHERE database = {db:String} AND name = {name:String} AND engine = 'View' "
            "AND formatQueryOrNull(as_select) = formatQuery({select:String})",
            {"db": archive.database, "name": name, "select": select.format(db=archive.database)},
        )
        if not same:
            raise Unaccounted(f"the view {archive.database}.{name} is missing or has been changed")


def _column_fault(row: Json, record: Record) -> str | None:
    if row["hash"] != record.hash:
        return "its header does not match its hash"
    try:
        derived = row_of(record)
    except (TypeError, AttributeError, ValueError):
        return "a field of its header or content has the wrong type"
    if derived == row:
        return None
    column = next(name for name in COLUMNS if derived[name] != row[name])
    return f"its column `{column}` is not what was recorded"
