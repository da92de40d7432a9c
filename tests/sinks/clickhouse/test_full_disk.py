"""chDB reports no failed write. A limit on file size fails them where a check of free space sees no cause."""

import errno
import os
import tempfile
from contextlib import suppress
from unittest.mock import Mock

import pytest
from chdb.state.sqlitelike import Connection

from chaos.disk import limited_file_size
from tests.support.deployments import eventually
from wardstream.home import Home
from wardstream.ledger.records import Head, seal
from wardstream.sinks.clickhouse import archive as archive_module
from wardstream.sinks.clickhouse import definitions
from wardstream.sinks.clickhouse.archive import Archive, ArchiveError
from wardstream.sinks.clickhouse.settings import ClickHouseSettings

cut_at = pytest.mark.parametrize("size", [0, 20_000], ids=["empty files", "cut files"])


def records():
    head, made = Head("log", 0), []
    for number in range(3):
        fields, content = {"kind": "classify", "event_id": f"e{number}"}, {"noise": os.urandom(50_000).hex()}
        made.append(seal(head, at=number, time_us=number + 1, fields=fields, content=content, salt=bytes(32)))
        head = made[-1].head
    return made


RECORDS = records()


@pytest.fixture
def archive(tmp_path):
    with Archive(ClickHouseSettings(), Home(tmp_path)) as opened:
        for record in RECORDS[:2]:
            opened.insert([record])
        yield opened


def holds(archive, count):
    rows = archive.query(f"SELECT content FROM {archive.table} FINAL ORDER BY seq")
    return [row["content"].encode() for row in rows] == [one.content_bytes for one in RECORDS[:count]]


@cut_at
def test_an_insert_that_was_not_written_fails_and_can_be_repeated(archive, size, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ArchiveError, match="disk"):
        # Only inside the engine, since the client first puts the rows in a temporary file.
        patch.setattr(Connection, "query", limited_file_size([os.getpid()], size)(Connection.query))
        archive.insert(RECORDS[2:])
    assert holds(archive, 2)
    archive.insert(RECORDS[2:])
    assert holds(archive, 3)


@cut_at
@pytest.mark.parametrize(
    "rewrite", ["OPTIMIZE TABLE {} FINAL", "ALTER TABLE {} UPDATE snippet = 'x' WHERE seq = 0"]
)
def test_a_rewrite_that_was_not_written_loses_no_row(archive, size, rewrite):
    with limited_file_size([os.getpid()], size), pytest.raises(ArchiveError):
        archive.command(rewrite.format(archive.table))
    assert holds(archive, 2)


def test_a_failed_merge_is_noticed_while_nobody_uses_the_archive(archive, caplog):
    with limited_file_size([os.getpid()], 20_000), suppress(ArchiveError):
        # A query is not checked, so this fails as unseen as a merge in the background.
        archive.query(f"OPTIMIZE TABLE {archive.table} FINAL")
    eventually(lambda: "disk" in caplog.text)
    assert holds(archive, 2)


def fill_disk_at(patch, statement, size):
    query = Connection.query
    limited = limited_file_size([os.getpid()], size)(query)
    patch.setattr(
        Connection,
        "query",
        lambda self, sql, *rest, **named: (limited if statement in sql else query)(self, sql, *rest, **named),
    )


@pytest.mark.parametrize(
    ("statement", "size"),
    [
        ("CREATE DATABASE", 0),
        ("schema_version (version", 0),
        ("INSERT INTO", 0),
        ("stored_records (", 300),
        ("ADD COLUMN", 0),
        ("VIEW", 100),
    ],
)
def test_an_archive_that_was_begun_on_a_full_disk_opens_once_there_is_room(
    tmp_path, monkeypatch, statement, size
):
    with Archive(ClickHouseSettings(), Home(tmp_path)) as archive:
        with monkeypatch.context() as patch, pytest.raises(ArchiveError, match="disk"):
            fill_disk_at(patch, statement, size)
            archive.insert(RECORDS)
        archive.insert(RECORDS)
        archive.close()
        assert holds(archive, 3)


@pytest.mark.parametrize("size", [0, 300], ids=["empty files", "cut files"])
def test_an_upgrade_on_a_full_disk_keeps_every_row(archive, monkeypatch, size):
    archive.close()
    upgrade = ("ALTER TABLE {db}.stored_records ADD COLUMN IF NOT EXISTS later UInt8",)
    monkeypatch.setattr(archive_module, "MIGRATIONS", (*archive_module.MIGRATIONS, upgrade))
    with monkeypatch.context() as patch, pytest.raises(ArchiveError, match="disk"):
        fill_disk_at(patch, "ADD COLUMN", size)
        holds(archive, 2)
    assert holds(archive, 2)
    assert archive.query(f"SELECT later FROM {archive.table}") == [{"later": 0}] * 2


def test_a_change_that_is_under_way_is_not_taken_back(archive, tmp_path):
    folder = Home(tmp_path).archive
    with definitions.changing(folder):
        archive.command(f"CREATE VIEW {archive.database}.new AS SELECT 1")
        definitions.undo_unfinished(folder)
    assert list(folder.glob("store/*/*/new.sql"))


def test_a_definition_that_something_else_emptied_is_no_fresh_start(archive, tmp_path):
    archive.close()
    (Home(tmp_path).archive / "metadata" / "wardstream.sql").write_text("")
    with pytest.raises(ArchiveError, match="Unable to open"):
        holds(archive, 0)


def test_no_room_to_save_the_definitions_is_an_outage_like_any_other(tmp_path, monkeypatch):
    with Archive(ClickHouseSettings(), Home(tmp_path)) as archive:
        with monkeypatch.context() as patch, pytest.raises(ArchiveError, match="definitions-before"):
            patch.setattr(tempfile, "mkstemp", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
            holds(archive, 0)
        assert holds(archive, 0)
