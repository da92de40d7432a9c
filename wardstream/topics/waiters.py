"""Waiting for a reply, or for a prompt to end, without asking over and over."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from wardstream.topics.encoding import Json


class Waiters:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, set[asyncio.Future[Json]]] = {}

    @contextmanager
    def expecting(self, key: Hashable) -> Iterator[asyncio.Future[Json]]:
        waiter: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(key, set()).add(waiter)
        try:
            yield waiter
        finally:
            self._waiting[key].remove(waiter)
            if not self._waiting[key]:
                del self._waiting[key]

    def wake(self, key: Hashable, value: Json) -> None:
        for waiter in self._waiting.get(key, ()):
            if not waiter.done():
                waiter.set_result(value)


class PromptWaiters:
    def __init__(self) -> None:
        self._waiters = Waiters()

    def hear(self, notice: Json) -> None:
        self._waiters.wake(notice["approval"]["approval_id"], notice["approval"])

    async def state_within(
        self,
        seconds: float,
        approval_id: str,
        ask: Callable[[], Awaitable[Json]],
        interruptions: Collection[asyncio.Future[Any]] = (),
    ) -> Json:
        """It listens before it asks, so that no end falls between the two."""
        with self._waiters.expecting(approval_id) as ended:
            state = await ask()
            if state["status"] != "pending" or seconds <= 0:
                return state
            done, _ = await asyncio.wait(
                [ended, *interruptions], timeout=seconds, return_when=asyncio.FIRST_COMPLETED
            )
        if ended.done():
            return ended.result()
        # A notice can be lost on its way, so silence does not show that the prompt is still pending.
        return state if done else await ask()
