"""How far delivery has come, in a SQLite file. It holds places in the trail, and no body, URL or secret."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from wardstream.errors import WardstreamError
from wardstream.ledger.records import Head

# No sync for each alert, which would compete with the verdicts' own: a power cut can only cause repeats.
_SCHEMA = """
PRAGMA fullfsync = ON;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS cursors (chain INTEGER PRIMARY KEY, head TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS set_aside (
    id TEXT PRIMARY KEY, head TEXT NOT NULL, cause TEXT NOT NULL,
    tries INTEGER NOT NULL, tried_at REAL NOT NULL, due_at REAL
);
CREATE INDEX IF NOT EXISTS by_due ON set_aside (due_at);
CREATE TABLE IF NOT EXISTS progress (
    only INTEGER PRIMARY KEY, accepted INTEGER NOT NULL, accepted_at REAL, failure TEXT, failing_since REAL,
    lost INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS gone (receiver TEXT PRIMARY KEY, since REAL NOT NULL);
INSERT OR IGNORE INTO progress VALUES (1, 0, NULL, NULL, NULL, 0);
"""


class SetAside(NamedTuple):
    id: str
    head: Head
    cause: str
    tries: int
    tried_at: float
    due_at: float | None
    """None once the refusal is final."""


class Progress(NamedTuple):
    accepted: int = 0
    accepted_at: float | None = None
    failure: str | None = None
    failing_since: float | None = None
    lost: int = 0
    """Records that neither the log nor the archive had any more."""


class DeliveryState:
    """Calls block, so use a thread. Each is one transaction, and other processes may make theirs."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._database: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._database is not None:
                self._database.close()
                self._database = None

    def cursors(self) -> dict[int, Head]:
        """The last record dealt with, by chain."""
        with self._transaction() as database:
            return {chain: _head(head) for chain, head in database.execute("SELECT chain, head FROM cursors")}

    def move_cursor(self, head: Head, *, lost: int = 0) -> None:
        with self._transaction() as database:
            database.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", (head.chain, json.dumps(head)))
            if lost:
                database.execute("UPDATE progress SET lost = lost + ?", (lost,))

    def forget_cursors(self) -> None:
        """So that the time for which the webhook is off is not replayed later."""
        if self._path.exists():
            with self._transaction() as database:
                database.execute("DELETE FROM cursors")
            self.forget_gone()
            self.note_recovery()
            self.flush()

    def flush(self) -> None:
        """For a change whose loss in a power cut would do more than repeat an alert."""
        with self._transaction() as database:
            database.execute("PRAGMA wal_checkpoint(FULL)")

    def note_accepted(self, alert_id: str, now: float) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM set_aside WHERE id = ?", (alert_id,))
            database.execute(
                "UPDATE progress SET accepted = accepted + 1, accepted_at = ?, failure = NULL, failing_since = NULL",
                (now,),
            )

    def note_failure(self, cause: str, now: float) -> None:
        with self._transaction() as database:
            database.execute(
                "UPDATE progress SET failure = ?, failing_since = coalesce(failing_since, ?)", (cause, now)
            )

    def note_recovery(self) -> None:
        with self._transaction() as database:
            database.execute("UPDATE progress SET failure = NULL, failing_since = NULL")

    def note_gone(self, receiver_id: str, now: float) -> None:
        with self._transaction() as database:
            database.execute("INSERT OR IGNORE INTO gone VALUES (?, ?)", (receiver_id, now))

    def gone_since(self, receiver_id: str) -> float | None:
        """When this receiver answered 410, unless an operator has since asked for another try."""
        with self._transaction() as database:
            sql = "SELECT min(since) FROM gone WHERE receiver = ?"
            since: float | None = database.execute(sql, (receiver_id,)).fetchone()[0]
            return since

    def forget_gone(self) -> bool:
        with self._transaction() as database:
            return database.execute("DELETE FROM gone").rowcount > 0

    def progress(self) -> Progress:
        with self._transaction() as database:
            sql = f"SELECT {', '.join(Progress._fields)} FROM progress"
            return Progress(*database.execute(sql).fetchone())

    def set_aside(self, entry: SetAside) -> None:
        with self._transaction() as database:
            row = (entry.id, json.dumps(entry.head), *entry[2:])
            database.execute("INSERT OR REPLACE INTO set_aside VALUES (?, ?, ?, ?, ?, ?)", row)

    def all_set_aside(self) -> list[SetAside]:
        return sorted(self._entries(""), key=lambda entry: (entry.head.time_us, entry.head.seq))

    def next_due(self, now: float) -> SetAside | None:
        """Also one that was last tried under a clock that ran ahead."""
        due = "due_at <= ?1 OR (due_at IS NOT NULL AND tried_at > ?1 + 300)"
        return next(iter(self._entries(f"WHERE {due} ORDER BY due_at LIMIT 1", now)), None)

    def make_all_due(self, now: float) -> int:
        with self._transaction() as database:
            return database.execute("UPDATE set_aside SET due_at = ?", (now,)).rowcount

    def _entries(self, clause: str, *parameters: float) -> list[SetAside]:
        with self._transaction() as database:
            rows = database.execute(f"SELECT * FROM set_aside {clause}", parameters)
            return [SetAside(alert_id, _head(head), *rest) for alert_id, head, *rest in rows]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if self._database is None:
                    database = sqlite3.connect(self._path, check_same_thread=False)
                    database.executescript(_SCHEMA)
                    self._database = database
                with self._database:
                    yield self._database
            except sqlite3.Error as error:
                raise WardstreamError(f"{self._path}: {error}") from error


def _head(stored: str) -> Head:
    return Head(*json.loads(stored))
