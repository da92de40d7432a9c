"""Blanking in the archive what its own erasure records cover."""

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial

from wardstream.ledger.erasures import CALL_KINDS, SESSION_KINDS, Erasure, Held
from wardstream.sinks.clickhouse.archive import Archive, ArchiveError
from wardstream.sinks.clickhouse.lineage import Lineage, Stretch
from wardstream.sinks.clickhouse.rows import CONTENT_COLUMNS, HEADER_TIME
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import ERASURE, MESSAGE, POLICY
from wardstream.topics.requests import TOOL_RESULT

PATIENCE_SECONDS = 120
# A statement has a size limit, and its parameters a lower one.
NAMES_A_STATEMENT = 2000

OF_CHAIN = "log_id = {log_id:String} AND chain = {chain:UInt32}"
_OF_ERASING_CHAIN = "log_id = {erasing_log:String} AND chain = {erasing_chain:UInt32}"
# The rules of `ledger.erasures.Handles`, in SQL.
SESSION_TAG = "lower(hex(substring(SHA256(concat(SHA256(toString(agent_id)), session_id)), 1, 16)))"
IN_A_SESSION = f"kind IN {SESSION_KINDS}"
IS_OPEN_CALL = (
    f"(subject = '' AND (kind IN {CALL_KINDS} OR (kind = '{MESSAGE}' AND channel = '{TOOL_RESULT}')))"
)

Rows = tuple[str, Json]
"""A condition and its parameters."""


def recorded_erasure(archive: Archive, log_id: str, chain: int) -> Erasure | None:
    """All of the chain's erasures as one."""
    rows = archive.query(
        f"SELECT header FROM {archive.table} PREWHERE kind = '{ERASURE}' WHERE {OF_CHAIN}",
        {"log_id": log_id, "chain": chain},
    )
    try:
        erasure = (
            Erasure.union(Erasure.in_header(json.loads(row["header"])) for row in rows) if rows else None
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ArchiveError(
            f"an erasure record of chain {chain} is damaged: `wardstream verify` names it"
        ) from None
    if erasure is None or not erasure.held.subjects:
        return erasure
    shared = archive.query(_held_sessions(archive), {"listed_after": erasure.held.listed_after})
    return erasure._replace(held=erasure.held._replace(shared=frozenset(row["tag"] for row in shared)))


def blank(archive: Archive, log_id: str, chain: int, erasure: Erasure) -> None:
    """Returns once the content has left the disk, also in the chains that this one was migrated from."""
    begun: list[Callable[[], object]] = []
    # All are begun before any is waited for, so that ClickHouse can carry out several in one rewrite.
    for stretch in Lineage(archive).history_of(log_id, chain):
        applied = erasure if stretch.log_id == log_id else erasure.over_earlier_log()
        begun += _begin_blanking(archive, stretch, applied, {"erasing_log": log_id, "erasing_chain": chain})
    for rows_left in begun:
        wait_while(
            rows_left, "ClickHouse has not yet blanked the erased rows; it needs free space to rewrite them"
        )
    if begun:
        wait_for_old_parts(archive)


def _begin_blanking(
    archive: Archive, stretch: Stretch, erasure: Erasure, erasing: Json
) -> Iterator[Callable[[], object]]:
    """For each rewrite, a query for its rows that are left. There is none when there is nothing left to do."""
    of_chain = {"log_id": stretch.log_id, "chain": stretch.chain} | erasing
    covered = [
        *_of_subjects_or_expired(archive, erasure, stretch.own_rows),
        *_of_sessions(archive, of_chain, "sessions", erasure.sessions, IN_A_SESSION),
        *_of_sessions(archive, of_chain, "calls_in", erasure.calls_in, IS_OPEN_CALL),
    ]
    blanks = ", ".join(f"{column} = ''" for column in CONTENT_COLUMNS)
    for condition, parameters in covered:
        where = f"WHERE {OF_CHAIN} AND NOT erased AND {condition}"
        rows_left = partial(
            archive.query, f"SELECT 1 FROM {archive.table} {where} LIMIT 1", of_chain | parameters
        )
        if rows_left():
            # Waiting inside the statement would hold the connection for as long as the disk has no room.
            archive.command(
                f"ALTER TABLE {archive.table} UPDATE {blanks}, erased = true {where} SETTINGS mutations_sync = 0",
                of_chain | parameters,
            )
            yield rows_left


def in_statements(names: Collection[str]) -> list[list[str]]:
    ordered = sorted(names)
    return [ordered[start : start + NAMES_A_STATEMENT] for start in range(0, len(ordered), NAMES_A_STATEMENT)]


def listed_in(archive: Archive, name: str, which: str) -> str:
    """A subquery for the tags in one list of the erasure records. ClickHouse's JSON refuses some headers."""
    tags = f"""extractAll(extract(header, '"{name}":[[]([^]]*)'), '[0-9a-f]+')"""
    return f"(SELECT arrayJoin({tags}) FROM {archive.table} PREWHERE kind = '{ERASURE}' WHERE {which})"


def _held(archive: Archive, name: str) -> str:
    return listed_in(archive, f"held_{name}", "prev = {listed_after:String}")


def _held_sessions(archive: Archive) -> str:
    return (
        f"SELECT DISTINCT {SESSION_TAG} AS tag FROM {archive.table} "
        f"WHERE {IN_A_SESSION} AND subject IN {_held(archive, 'subjects')}"
    )


def _is_held(archive: Archive, held: Held) -> str:
    """`Held.keeps`, in SQL."""
    by_subject = (
        f"subject IN {_held(archive, 'subjects')} "
        f"OR ({IN_A_SESSION} AND {SESSION_TAG} IN ({_held_sessions(archive)}))"
    )
    by_id = "lower(hex(substring(SHA256(toString({})), 1, 16))) IN {}".format
    clauses = {
        by_subject: held.subjects,
        by_id("agent_id", _held(archive, "agents")): held.agents,
        by_id("session_id", _held(archive, "sessions")): held.sessions,
    }
    return " OR ".join(clause for clause, tags in clauses.items() if tags) or "0"


def _of_subjects_or_expired(archive: Archive, erasure: Erasure, own_rows: str) -> Iterator[Rows]:
    condition = (
        "seq < {seq:UInt64} AND (subject IN {subjects:Array(String)} "
        f"OR (time < fromUnixTimestamp64Micro({{before_us:Int64}}) AND {HEADER_TIME} < {{before_us:Int64}} "
        f"AND kind != '{POLICY}' AND {own_rows} AND NOT ({_is_held(archive, erasure.held)})))"
    )
    parameters = {
        "seq": erasure.seq,
        "before_us": erasure.before_us,
        "listed_after": erasure.held.listed_after,
    }
    for subjects in in_statements(erasure.subjects) or [[]]:
        yield condition, parameters | {"subjects": subjects}


def _of_sessions(
    archive: Archive, of_chain: Json, name: str, ends: Mapping[str, int], kinds: str
) -> Iterator[Rows]:
    """One reading finds those with work left, however many sessions have ever been erased."""
    if not ends:
        return
    rows = archive.query(
        f"SELECT {SESSION_TAG} AS tag, min(seq) AS first FROM {archive.table} "
        f"WHERE {OF_CHAIN} AND NOT erased AND {kinds} AND tag IN {listed_in(archive, name, _OF_ERASING_CHAIN)} "
        "GROUP BY tag",
        of_chain,
    )
    firsts = {row["tag"]: row["first"] for row in rows if row["first"] < ends.get(row["tag"], 0)}
    condition = (
        f"seq >= {{first:UInt64}} AND {kinds} "
        f"AND seq < transform({SESSION_TAG}, {{tags:Array(String)}}, {{ends:Array(UInt64)}}, toUInt64(0))"
    )
    for tags in in_statements(firsts):
        yield (
            condition,
            {"first": min(firsts[tag] for tag in tags), "tags": tags, "ends": [ends[tag] for tag in tags]},
        )


def wait_for_old_parts(archive: Archive) -> None:
    def replaced_parts() -> set[str]:
        sql = "SELECT name FROM system.parts WHERE database = {db:String} AND table LIKE 'stored%' AND NOT active"
        # With `_state`, parts that are being deleted are listed too.
        try:
            return {row["name"] for row in archive.query(f"{sql} AND _state != ''", {"db": archive.database})}
        except ArchiveError as error:
            if "Not enough privileges" not in str(error):
                raise
            raise ArchiveError(
                "ClickHouse does not show whether the files that held erased rows are gone: "
                "run `GRANT SELECT ON system.parts` for wardstream's user"
            ) from None

    if waited_for := replaced_parts():
        wait_while(
            lambda: waited_for & replaced_parts(),
            "the rows are blank, but ClickHouse has not yet deleted the files that held them",
        )


def wait_while(outstanding: Callable[[], object], complaint: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while outstanding():
        if time.monotonic() > deadline:
            raise ArchiveError(complaint)
        time.sleep(0.1)
