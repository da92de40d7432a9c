"""The archive's copy of the contacts, marks and trusted receivers. They outlast the content of their records."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from wardstream.ledger.erasures import session_tag
from wardstream.ledger.records import Head, MalformedRecord, Record
from wardstream.policy.state.rows import Contact
from wardstream.policy.state.tables import Tables
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.erasing import OF_CHAIN, wait_while
from wardstream.sinks.clickhouse.rows import column_text
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import ERASURE, FRESH_START, POLICY

RESHAPING_KINDS = (ERASURE, FRESH_START)
"""Their records do not list what they change, so each calls for a whole copy."""
ROWS_AN_INSERT = 50_000

_COPY = "copy"
_TABLE_NAMES = (b'"contacts"', b'"sessions"', b'"receivers"')


class StateRow(NamedTuple):
    log_id: str
    chain: int
    kind: str
    key: str
    seq: int
    """It stood so after this record."""
    state: str
    """JSON. Empty once it no longer stands."""


def changed_by(record: Record) -> Iterator[StateRow]:
    (header, content), head = record.body(), record.head
    if header.kind == POLICY and not record.is_erased:
        yield _policy(head, header.policy_revision, content.policy)
    agent_id = header.agent_id or ""
    for change in content.changes:
        table, key, row = change["table"], change["key"], change["row"]
        if table == "contacts":
            yield _contact(head, header.subject or "", agent_id, key, Contact(**row))
        elif table == "sessions" and (_is_marked(row) or header.kind == "session_clear"):
            yield _mark(head, agent_id, key, row)
        elif table == "receivers" and row is None:
            yield _row(head, "receiver", header.related["rule_id"] or "", None)
        elif table == "receivers":
            yield _receiver(head, agent_id, row)


def insert_changes(archive: Archive, records: Sequence[Record]) -> None:
    _insert(archive, (row for record in filter(_may_change, records) for row in changed_by(record)))


def _may_change(record: Record) -> bool:
    """Most change none of these tables, and need not be parsed to show it."""
    return record.header["kind"] == POLICY or any(map(record.content_bytes.__contains__, _TABLE_NAMES))


def copy_whole(archive: Archive, head: Head, tables: Tables, policy: tuple[int, Json] | None) -> None:
    """The row that says that the copy is whole goes in last."""
    if last_copied(archive, head.log_id, head.chain) is None:
        _insert(archive, _archived_policies(archive))
    _insert(archive, _rows_of(head, tables, policy))


def last_copied(archive: Archive, log_id: str, chain: int) -> int | None:
    rows = archive.query(
        f"SELECT seq FROM {archive.state_table} FINAL WHERE kind = '{_COPY}' AND {OF_CHAIN} AND state != ''",
        {"log_id": log_id, "chain": chain},
    )
    return int(rows[0]["seq"]) if rows else None


def last_reshaped(archive: Archive, log_id: str, chain: int) -> int:
    sql = f"SELECT max(seq) AS last FROM {archive.table} PREWHERE kind IN {RESHAPING_KINDS} WHERE {OF_CHAIN}"
    return int(archive.query(sql, {"log_id": log_id, "chain": chain})[0]["last"])


def stored_rows(archive: Archive, head: Head) -> list[StateRow]:
    sql = f"SELECT {', '.join(StateRow._fields)} FROM {archive.state_table} FINAL WHERE {OF_CHAIN}"
    return [StateRow(**row) for row in archive.query(sql, {"log_id": head.log_id, "chain": head.chain})]


def chains_with_state(archive: Archive) -> set[tuple[str, int]]:
    sql = f"SELECT DISTINCT log_id, chain FROM {archive.state_table} FINAL WHERE kind != '{POLICY}' AND state != ''"
    return {(row["log_id"], row["chain"]) for row in archive.query(sql)}


def altered_kind(
    archive: Archive,
    stored: Sequence[StateRow],
    head: Head,
    tables: Tables,
    policy: tuple[int, Json] | None,
    last_seq: int,
) -> str | None:
    """Of a row that is not as in `tables`. Those that records after `head` may have changed are left for next time."""
    policies = (row for row in _archived_policies(archive) if row[:2] == head[:2] and row.seq <= head.seq)
    wanted = {(row.kind, row.key): row.state for row in (*policies, *_rows_of(head, tables, policy))}
    is_copied_since = any(row.kind == _COPY and head.seq < row.seq <= last_seq for row in stored)
    for row in stored:
        state = wanted.pop((row.kind, row.key), "")
        if row.seq > last_seq or (row.state != state and row.seq <= head.seq and not is_copied_since):
            return row.kind
    return None if is_copied_since else next((kind for kind, _ in wanted), None)


def blank_before(archive: Archive, log_id: str, chain: int, seq: int) -> None:
    _blank(archive, f"{OF_CHAIN} AND seq < {{seq:UInt64}}", {"log_id": log_id, "chain": chain, "seq": seq})


def blank_logs(archive: Archive, log_ids: Sequence[str]) -> None:
    if log_ids:
        _blank(archive, "log_id IN {logs:Array(String)}", {"logs": list(log_ids)})


def _blank(archive: Archive, condition: str, parameters: Json) -> None:
    """A policy stays, as it does among the records."""
    where = f"WHERE {condition} AND kind != '{POLICY}' AND state != ''"

    def rows_left() -> list[Json]:
        return archive.query(f"SELECT 1 FROM {archive.state_table} {where} LIMIT 1", parameters)

    if rows_left():
        archive.command(
            f"ALTER TABLE {archive.state_table} UPDATE state = '' {where} SETTINGS mutations_sync = 0",
            parameters,
        )
        wait_while(
            rows_left, "ClickHouse has not yet blanked its copy of the state; it needs free space for that"
        )


def _rows_of(head: Head, tables: Tables, policy: tuple[int, Json] | None) -> Iterator[StateRow]:
    if policy is not None:
        yield _policy(head, *policy)
    for key, contact in tables.contacts.items():
        yield _contact(head, tables.subjects[key].tag, *key, contact)
    for key, session in tables.sessions.items():
        if session.marked_by:
            yield _mark(head, *key, session._asdict())
    for (agent_id, _), receiver in tables.receivers.items():
        yield _receiver(head, agent_id, receiver._asdict())
    yield _row(head, _COPY, "", {})


def _archived_policies(archive: Archive) -> Iterator[StateRow]:
    """Of every log, since a contact's history goes back through a migration."""
    for row in archive.query(
        f"SELECT header, salt, content FROM {archive.table} PREWHERE kind = '{POLICY}' WHERE NOT erased"
    ):
        with suppress(MalformedRecord):  # `verify` names it.
            yield from changed_by(Record.from_row(row))


def _policy(head: Head, revision: int, document: Json) -> StateRow:
    trust = document["trust"]
    listed = dict.fromkeys(trust["owners"], "owner") | trust["contacts"]
    pairs = sorted([column_text(name), listed_as] for name, listed_as in listed.items())
    # A policy may give any number, and ClickHouse's JSON refuses one that is too large.
    promote_after = min(trust["auto_promote_after"], 2**62)
    return _row(
        head, POLICY, str(revision), {"revision": revision, "promote_after": promote_after, "listed": pairs}
    )


def _contact(head: Head, subject: str, agent_id: str, source_id: str, contact: Contact) -> StateRow:
    return _row(head, "contact", subject, {"agent_id": agent_id, "source_id": source_id, **contact._asdict()})


def _is_marked(session: Json) -> bool:
    return bool(session["elevated_by"] or session["mismatch_by"])


def _mark(head: Head, agent_id: str, session_id: str, session: Json) -> StateRow:
    state = {"agent_id": agent_id, "session_id": session_id}
    state |= {name: session[name] for name in ("elevated_by", "mismatch_by")}
    return _row(head, "mark", session_tag(agent_id, session_id), state if _is_marked(session) else None)


def _receiver(head: Head, agent_id: str, receiver: Json) -> StateRow:
    shown = {name: value for name, value in receiver.items() if name != "digest"}
    return _row(head, "receiver", receiver["receiver_id"], {"agent_id": agent_id, **shown})


def _row(head: Head, kind: str, key: str, state: Json | None) -> StateRow:
    readable = {
        name: column_text(one) if isinstance(one, str) else one for name, one in (state or {}).items()
    }
    return StateRow(
        head.log_id,
        head.chain,
        kind,
        key,
        head.seq,
        "" if state is None else json.dumps(readable, sort_keys=True),
    )


def _insert(archive: Archive, rows: Iterable[StateRow]) -> None:
    remaining = iter(rows)
    while some := list(islice(remaining, ROWS_AN_INSERT)):
        archive.insert_rows(archive.state_table, some, StateRow._fields)
