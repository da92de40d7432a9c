"""Faust's consumer, which keeps the group and commits, with its delivery of single events left out."""

import asyncio
from collections.abc import Set
from typing import Any

from aiokafka import TopicPartition
from faust.transport.drivers.aiokafka import Consumer
from faust.types import TP

from wardstream.streams.kafka.reader import Page, next_page

LOOK_AGAIN_SECONDS = 0.2


class PageConsumer(Consumer):
    """It overrides private methods, so Faust's version is pinned."""

    async def next_page(self, held_back: Set[TopicPartition]) -> Page:
        """Round a rebalance, records may come again or be skipped."""
        # On the consumer's own thread, where its heartbeats go on while a stage is busy.
        fetching = asyncio.run_coroutine_threadsafe(self._next_page(held_back), self._thread.thread_loop)
        return await asyncio.wrap_future(fetching)

    def finish(self, place: TP, offset: int) -> None:
        """All up to this offset is done with. The next commit has it, unless a rebalance comes first."""
        self._acked[place] = [offset]

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would report that its streams are idle. The monitor watches the lanes."""

    async def _next_page(self, held_back: Set[TopicPartition]) -> Page:
        consumer = self._thread._ensure_consumer()
        if not held_back:
            return await next_page(consumer, (), self.commit_interval)
        if wanted := consumer.assignment() - held_back:
            return await next_page(consumer, wanted, LOOK_AGAIN_SECONDS)
        await asyncio.sleep(LOOK_AGAIN_SECONDS)
        return {}

    async def _drain_messages(self, fetcher: Any) -> None:
        """The agent fetches for itself."""

    def _new_offset(self, tp: TP) -> int | None:
        return self._acked.pop(tp)[0] + 1
