"""The ids of guarded calls that stopped before they had a result, so that the next try resumes them."""

import threading
from collections.abc import Callable

from wardstream.topics.encoding import json_digest

CALLS_KEPT = 1024

Describe = Callable[[], object]
"""Gives all that makes a call the same call, as JSON."""


class UnfinishedCalls:
    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._lock = threading.Lock()

    def keep(self, describe: Describe, call_id: str) -> None:
        key = json_digest(describe())
        with self._lock:
            self._ids[key] = call_id
            if len(self._ids) > CALLS_KEPT:
                del self._ids[next(iter(self._ids))]

    def take(self, describe: Describe) -> str | None:
        """An id is given out once, so two tries cannot both run on one approval."""
        if not self._ids:
            return None
        key = json_digest(describe())
        with self._lock:
            return self._ids.pop(key, None)
