"""On macOS, fsync leaves data in the drive's cache. SQLite flushes that only with `fullfsync`."""

import sqlite3

import pytest

from wardstream.sinks.webhook.state import DeliveryState
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog


@pytest.fixture
def connections(monkeypatch):
    connect, made = sqlite3.connect, []

    def noting(path, **options):
        made.append(connect(path, **options | {"check_same_thread": False}))
        return made[-1]

    monkeypatch.setattr(sqlite3, "connect", noting)
    return made


def pragmas(connections, name):
    return {database.execute(f"PRAGMA {name}").fetchone()[0] for database in connections}


async def test_the_decision_log_flushes_the_drive_at_each_commit(connections, tmp_path):
    async with SqliteLog(tmp_path / "log.sqlite") as log:
        await open_chains([log])
        assert (pragmas(connections, "fullfsync"), pragmas(connections, "synchronous")) == ({1}, {2})


def test_the_webhooks_state_flushes_the_drive_when_it_syncs(connections, tmp_path):
    with DeliveryState(tmp_path / "webhook.sqlite") as state:
        state.flush()
        assert pragmas(connections, "fullfsync") == {1}
