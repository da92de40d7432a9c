"""Blanking in the archive what its own erasure records cover."""

import json
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from wardstream.ledger.erasures import Erasure
from wardstream.ledger.records import ERASURE, POLICY
from wardstream.sinks.clickhouse import Archive, ArchiveError
from wardstream.sinks.rows import CONTENT_COLUMNS, HEADER_TIME, column_text
from wardstream.topics.encoding import to_json

PATIENCE_SECONDS = 120
# A statement has a size limit, and its parameters a lower one.
SUBJECTS_A_STATEMENT = 2000

_OF_CHAIN = "log_id = {log_id:String} AND chain = {chain:UInt32}"


class Traces(NamedTuple):
    erased: int
    remaining: int
    """The sender's records that still have their content."""
    mentions: int
    """Other records whose content has the sender's id."""
    in_headers: int


def recorded_erasure(archive: Archive, log_id: str, chain: int) -> Erasure | None:
    """All of the chain's erasures as one."""
    rows = archive.query(
        f"SELECT header FROM {archive.table} PREWHERE kind = '{ERASURE}' WHERE {_OF_CHAIN}",
        {"log_id": log_id, "chain": chain},
    )
    try:
        return Erasure.union(Erasure.in_header(json.loads(row["header"])) for row in rows) if rows else None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ArchiveError(
            f"an erasure record of chain {chain} is damaged: `wardstream verify` names it"
        ) from None


def blank(archive: Archive, log_id: str, chain: int, erasure: Erasure) -> None:
    """Returns once the content has left the disk. It rewrites nothing when there is nothing left to do."""
    covered = (
        f"{_OF_CHAIN} AND NOT erased AND seq < {{seq:UInt64}} AND (subject IN {{subjects:Array(String)}} "
        f"OR (time < fromUnixTimestamp64Micro({{before_us:Int64}}) AND {HEADER_TIME} < {{before_us:Int64}} "
        f"AND kind != '{POLICY}'))"
    )
    blanks = ", ".join(f"{column} = ''" for column in CONTENT_COLUMNS)
    subjects = sorted(erasure.subjects)
    for start in range(0, len(subjects) or 1, SUBJECTS_A_STATEMENT):
        parameters = {"log_id": log_id, "chain": chain, "seq": erasure.seq, "before_us": erasure.before_us}
        parameters["subjects"] = subjects[start : start + SUBJECTS_A_STATEMENT]
        rows_left = partial(
            archive.query, f"SELECT 1 FROM {archive.table} WHERE {covered} LIMIT 1", parameters
        )
        if rows_left():
            # Waiting inside the statement would hold the connection for as long as the disk has no room.
            archive.command(
                f"ALTER TABLE {archive.table} UPDATE {blanks}, erased = true WHERE {covered} "
                "SETTINGS mutations_sync = 0",
                parameters,
            )
            _wait_while(
                rows_left,
                "ClickHouse has not yet blanked the erased rows; it needs free space to rewrite them",
            )
            wait_for_old_parts(archive)


def traces_of(archive: Archive, source_id: str, subjects: Collection[str]) -> Traces:
    """It reads all content, so it takes a while on a large archive."""
    has_id = "positionCaseInsensitive({column}, unhex({{spelt:String}})) > 0"
    is_sender = "(source_id != '' AND source_id = unhex({sender:String}))"
    (row,) = archive.query(
        "SELECT countIf(erased AND subject IN splitByChar(' ', {subjects:String})), "
        f"countIf({is_sender}), countIf(NOT {is_sender} AND {has_id.format(column='content')}), "
        f"countIf({has_id.format(column='header')}) "
        f"FROM {archive.table} FINAL",
        {
            "subjects": " ".join(subjects) or "-",
            "sender": column_text(source_id).encode().hex(),
            "spelt": to_json(source_id)[1:-1].hex(),
        },
    )
    return Traces(*row.values())


def wait_for_old_parts(archive: Archive) -> None:
    def replaced_parts() -> set[str]:
        sql = "SELECT name FROM system.parts WHERE database = {db:String} AND table = 'stored_records' AND NOT active"
        # With `_state`, parts that are being deleted are listed too.
        return {row["name"] for row in archive.query(f"{sql} AND _state != ''", {"db": archive.database})}

    if waited_for := replaced_parts():
        _wait_while(
            lambda: waited_for & replaced_parts(),
            "the rows are blank, but ClickHouse has not yet deleted the files that held them",
        )


def _wait_while(outstanding: Callable[[], object], complaint: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while outstanding():
        if time.monotonic() > deadline:
            raise ArchiveError(complaint)
        time.sleep(0.1)
