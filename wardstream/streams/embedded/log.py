"""The decision log in a SQLite file."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from wardstream.errors import WardstreamError
from wardstream.ledger.chain import placed_record
from wardstream.ledger.erasures import Erasure
from wardstream.ledger.log import Damaged, Entry, Fenced, LogError, LostState, Snapshot, stored_snapshot
from wardstream.ledger.records import Head
from wardstream.streams.spool import CHUNK_SIZE, Spool

SCHEMA_VERSION = 1
ROWS_A_STATEMENT = 256
ROWS_A_MOVE = 1024
PAGE_ENTRIES = 4096
PAGE_BYTES = 8 << 20
# Without `fullfsync`, macOS leaves a commit in the drive's cache. Other systems ignore it.
_PRAGMAS = """
PRAGMA fullfsync = ON;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
"""
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_BLANKED = "blanked_for_seq"
_SECRET = "digest_secret"
_LOG_COLUMNS = "(offset INTEGER PRIMARY KEY, value BLOB NOT NULL)"

_SCHEMA = f"""
BEGIN;
CREATE TABLE log {_LOG_COLUMNS};
CREATE TABLE snapshots (seq INTEGER PRIMARY KEY, head TEXT NOT NULL, keep_from INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""

Result = TypeVar("Result")


class _Connection:
    """A connection on a thread of its own. Each call is one transaction."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._journal = Path(f"{path.resolve()}-wal")
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._database: sqlite3.Connection | None = None
        self._files: tuple[int, int] | None = None

    async def run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, work)

    def close(self) -> None:
        self._thread.submit(self._close)
        self._thread.shutdown()

    def _close(self) -> None:
        if self._database is not None:
            self._database.close()

    def _run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            if self._database is None:
                database = sqlite3.connect(self._path)
                database.executescript(_PRAGMAS)
                self._database = database
            with self._database:
                result = work(self._database)
        except sqlite3.IntegrityError:
            raise Fenced(f"another process wrote to {self._path}") from None
        except sqlite3.Error as error:
            is_damage = getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES
            raise (Damaged if is_damage else LogError)(f"{self._path}: {error}") from error
        # SQLite would go on writing to a file that has been deleted, and call that durable.
        files = self._files_on_disk()
        if files is None or self._files not in (None, files):
            raise LostState(f"{self._path} was deleted, emptied or replaced while it was in use")
        self._files = files
        return result

    def _files_on_disk(self) -> tuple[int, int] | None:
        try:
            main, journal = self._path.stat(), self._journal.stat()
        except FileNotFoundError:
            return None
        return (main.st_ino, journal.st_ino) if main.st_size else None


class SqliteLog:
    chain = 0
    holds_void_records = False

    def __init__(self, path: Path) -> None:
        # Two connections, so that the sink's reads never stand in the way of a verdict's write.
        self._writer = _Connection(path)
        self._reader = _Connection(path)
        self._blanking = asyncio.Lock()

    async def __aenter__(self) -> Self:
        try:
            await self._writer.run(_prepare)
            await self._reader.run(_prepare)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._reader.close()
        self._writer.close()

    async def bounds(self) -> tuple[int, int]:
        sql = "SELECT (SELECT min(offset) FROM log), (SELECT max(offset) FROM log)"
        # Through the writer, so that a write whose caller gave up has landed or failed by now.
        first, last = await self._writer.run(lambda database: database.execute(sql).fetchone())
        return (0, 0) if first is None else (first, last + 1)

    async def read(self, start: int, end: int) -> AsyncIterator[Sequence[Entry]]:
        def next_page(database: sqlite3.Connection) -> list[Entry]:
            sql = "SELECT offset, CAST(value AS BLOB) FROM log WHERE offset >= ? AND offset < ? ORDER BY offset LIMIT ?"
            page, size = [], 0
            for offset, value in database.execute(sql, (start, end, PAGE_ENTRIES)):
                page.append(Entry(offset, value))
                if (size := size + len(value)) >= PAGE_BYTES:
                    break
            return page

        while start < end and (entries := await self._reader.run(next_page)):
            yield entries
            start = entries[-1].offset + 1

    async def append(self, at: int, values: Sequence[bytes]) -> None:
        def insert(database: sqlite3.Connection) -> None:
            # Not `executemany`, which waits for the interpreter's lock again after every row.
            for first in range(0, len(values), ROWS_A_STATEMENT):
                rows = list(enumerate(values[first : first + ROWS_A_STATEMENT], at + first))
                sql = "INSERT INTO log VALUES " + ",".join(["(?, ?)"] * len(rows))
                database.execute(sql, [cell for row in rows for cell in row])

        await self._writer.run(insert)

    async def trim(self, before: int) -> None:
        start, _ = await self.bounds()

        def delete_some(database: sqlite3.Connection) -> None:
            database.execute("DELETE FROM log WHERE offset < ?", (start,))

        # In small steps, with verdicts written in between.
        while start < before:
            start = min(start + 1024, before)
            await self._writer.run(delete_some)

    async def blank(self, erasure: Erasure) -> bool:
        async with self._blanking:
            return await self._blank(erasure)

    async def _blank(self, erasure: Erasure) -> bool:
        if int(await self.note(_BLANKED) or 0) >= erasure.seq:
            return True
        # Only beneath a snapshot, which the fold starts from. It also takes the place of the one that knew more.
        sql = "SELECT max(seq) FROM snapshots"
        if (await self._reader.run(lambda database: database.execute(sql).fetchone()[0]) or 0) < erasure.seq:
            return False
        async for entries in self.read((await self.bounds())[0], erasure.seq):
            if blanked := await asyncio.to_thread(_blanked, entries, erasure):
                await self._writer.run(partial(_overwrite, blanked))
        await self._move_to_new_pages()
        is_busy = await self._writer.run(
            lambda database: database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        )
        if not is_busy:
            await self.set_note(_BLANKED, str(erasure.seq))
        return not is_busy

    async def _move_to_new_pages(self) -> None:
        """secure_delete does not reach the copies that SQLite leaves in a page when it moves rows to another.

        It does zero a page that is freed, so all are. VACUUM would do that too, but with no verdict meanwhile.
        """
        await self._drop_spare_table()
        await self._writer.run(lambda database: database.execute(f"CREATE TABLE spare_log {_LOG_COLUMNS}"))
        try:
            while not await self._writer.run(_copy_some):
                pass
        except LogError:
            await self._drop_spare_table()  # On a full disk, verdicts need its pages.
            raise
        await self._drop_spare_table()

    async def _drop_spare_table(self) -> None:
        while not await self._writer.run(_drop_some):
            pass

    async def save_snapshot(self, snapshot: Snapshot, spare_seq: int | None) -> None:
        def replace(database: sqlite3.Connection) -> None:
            row = (snapshot.head.seq, json.dumps(snapshot.head), snapshot.keep_from, len(snapshot.data))
            if spare_seq is None:
                database.execute("DELETE FROM snapshots")  # With no condition, it zeroes every page.
            database.execute("DELETE FROM snapshots WHERE seq IS NOT ?", (spare_seq,))
            database.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, zeroblob(?))", row)
            with database.blobopen("snapshots", "data", snapshot.head.seq) as blob:
                for chunk in snapshot.data.chunks():
                    blob.write(chunk)

        await self._writer.run(replace)

    async def snapshots(self, *, loaded: int | None = None) -> list[Snapshot]:
        def read(database: sqlite3.Connection) -> list[Snapshot]:
            sql = """SELECT seq, head, keep_from, typeof(data) IN ('blob', 'text')
                FROM snapshots WHERE json_valid(head) ORDER BY seq DESC"""
            found: list[Snapshot] = []
            database.execute("BEGIN")
            for seq, head, keep_from, has_data in database.execute(sql).fetchall():
                if snapshot := stored_snapshot(json.loads(head), keep_from, data := Spool()):
                    if has_data and (loaded is None or len(found) < loaded):
                        with database.blobopen("snapshots", "data", seq, readonly=True) as blob:
                            while chunk := blob.read(CHUNK_SIZE):
                                data.write(chunk)
                    found.append(snapshot)
            return found

        return await self._reader.run(read)

    async def secret(self, head: Head) -> str:
        return await self.note(_SECRET) or ""

    async def keep_secret(self, secret: str) -> None:
        await self.set_note(_SECRET, secret)

    async def note(self, name: str) -> str | None:
        sql = "SELECT value FROM notes WHERE name = ?"
        row = await self._reader.run(lambda database: database.execute(sql, (name,)).fetchone())
        return str(row[0]) if row else None

    async def set_note(self, name: str, value: str) -> None:
        sql = "INSERT OR REPLACE INTO notes VALUES (?, ?)"
        await self._writer.run(lambda database: database.execute(sql, (name, value)))


def _blanked(entries: Sequence[Entry], erasure: Erasure) -> list[Entry]:
    records = filter(None, (placed_record(*entry) for entry in entries))
    covered = (record for record in records if erasure.covers(record.header) and not record.is_erased)
    return [Entry(record.header["at"], record.erased().encode()) for record in covered]


def _overwrite(entries: Sequence[Entry], database: sqlite3.Connection) -> None:
    database.executemany("UPDATE log SET value = ? WHERE offset = ?", (entry[::-1] for entry in entries))


def _copy_some(database: sqlite3.Connection) -> bool:
    """Whether the copy is whole, and has changed places with the log."""
    sql = """INSERT INTO spare_log SELECT * FROM log
        WHERE offset > (SELECT coalesce(max(offset), -1) FROM spare_log) ORDER BY offset LIMIT ?"""
    if database.execute(sql, (ROWS_A_MOVE,)).rowcount == ROWS_A_MOVE:
        return False
    database.execute("DELETE FROM spare_log WHERE offset < (SELECT min(offset) FROM log)")
    for old, new in (("log", "old_log"), ("spare_log", "log"), ("old_log", "spare_log")):
        database.execute(f"ALTER TABLE {old} RENAME TO {new}")
    return True


def _drop_some(database: sqlite3.Connection) -> bool:
    """Whether the spare table is gone. A crash may have left one."""
    if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'spare_log'").fetchone():
        sql = "DELETE FROM spare_log WHERE offset IN (SELECT offset FROM spare_log ORDER BY offset LIMIT ?)"
        if database.execute(sql, (ROWS_A_MOVE,)).rowcount:
            return False
        database.execute("DROP TABLE spare_log")
    return True


def _prepare(database: sqlite3.Connection) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise WardstreamError(f"the decision log has version {version}, which needs a newer wardstream")
    if version == 0:
        database.executescript(_SCHEMA)
