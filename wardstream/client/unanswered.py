"""The messages that have no verdict yet, which an action must not overtake."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from wardstream.topics import limits

_NEVER_DECIDED = "more-messages-than-fit"


class Unanswered:
    def __init__(self) -> None:
        self._by_session: dict[tuple[str | None, str], dict[str, None]] = {}
        self._under_way: dict[asyncio.Event, tuple[str | None, str]] = {}

    @contextmanager
    def scanning(self, session: tuple[str | None, str]) -> Iterator[None]:
        ended = asyncio.Event()
        self._under_way[ended] = session
        try:
            yield
        finally:
            del self._under_way[ended]
            ended.set()

    async def scans_ended(self, session: tuple[str | None, str]) -> None:
        while scan := next((ended for ended, of in self._under_way.items() if of == session), None):
            await scan.wait()

    def add(self, session: tuple[str | None, str], event_id: str) -> None:
        self._by_session.setdefault(session, {})[event_id] = None

    def settle(self, session: tuple[str | None, str], event_ids: Iterable[str] | None = None) -> None:
        """Forget these messages, or all of the session's."""
        waiting = self._by_session.pop(session, {})
        for event_id in list(waiting) if event_ids is None else event_ids:
            waiting.pop(event_id, None)
        if waiting:
            self._by_session[session] = waiting

    def after(self, session: tuple[str | None, str], given: Iterable[str]) -> list[str]:
        event_ids = list(dict.fromkeys([*given, *self._by_session.get(session, ())]))
        if len(event_ids) > limits.AFTER_COUNT:
            return [*event_ids[: limits.AFTER_COUNT - 1], _NEVER_DECIDED]
        return event_ids
