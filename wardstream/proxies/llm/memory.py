"""What the proxy knows of conversations, in a file so that it outlasts a restart. It holds no one's words.

Forgetting is safe: a text is scanned again, and history that only the provider has counts as a stranger's.
So a file that cannot be used costs a warning and no request.
"""

import hashlib
import json
import logging
import sqlite3
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from wardstream.home import make_folder
from wardstream.topics.encoding import to_json

logger = logging.getLogger(__name__)

Key = tuple[str | int | None, ...]

KEPT_SECONDS = 30 * 24 * 3600
KEYS_AT_HAND = 65_536
_PRUNE_SECONDS = 3600
_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS notes (key BLOB PRIMARY KEY, value BLOB NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS notes_by_age ON notes (at);
"""


class Memory:
    """`token` gives the service's. It keys each note, since what one service has judged is new to another."""

    def __init__(self, path: Path, token: Callable[[], str]) -> None:
        self._path, self._token = path, cache(token)
        self._at_hand: OrderedDict[Key, Any] = OrderedDict()
        self._next_pruning = self._next_warning = 0.0
        self._database: sqlite3.Connection | None = None
        try:
            make_folder(path.parent)
            path.touch(mode=0o600)
            self._database = sqlite3.connect(path, timeout=0.2, isolation_level=None)
            self._database.executescript(_SET_UP)
        except (OSError, sqlite3.Error) as error:
            self._warn(error)

    def get(self, key: Key) -> Any:
        if (value := self._at_hand.get(key)) is not None:
            self._at_hand.move_to_end(key)
        elif rows := self._run("SELECT value FROM notes WHERE key = ?", self.digest(key)):
            with suppress(ValueError):
                self._keep_at_hand(key, value := json.loads(rows[0][0]))
        return value

    def put(self, key: Key, value: object) -> None:
        now = time.time()
        self._run("REPLACE INTO notes VALUES (?, ?, ?)", self.digest(key), to_json(value), now)
        self._keep_at_hand(key, value)
        if now >= self._next_pruning:
            self._next_pruning = now + _PRUNE_SECONDS
            self._run("DELETE FROM notes WHERE at < ?", now - KEPT_SECONDS)

    def close(self) -> None:
        if self._database is not None:
            self._database.close()

    def digest(self, key: Key) -> bytes:
        """Nobody without the service's token can test a guess against it."""
        return hashlib.sha256(to_json([self._token(), *key])).digest()

    def _keep_at_hand(self, key: Key, value: object) -> None:
        self._at_hand[key] = value
        if len(self._at_hand) > KEYS_AT_HAND:
            self._at_hand.popitem(last=False)

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            return [] if self._database is None else self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            self._warn(error)
            return []

    def _warn(self, error: Exception) -> None:
        if time.time() >= self._next_warning:
            self._next_warning = time.time() + _PRUNE_SECONDS
            logger.warning("cannot use %s (%s), so a restart will forget conversations", self._path, error)
