"""Reading a known range of one partition, outside any consumer group."""

import asyncio
import math
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from wardstream.errors import WardstreamError
from wardstream.ledger.log import LogError
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic
from wardstream.topics.requester import started

PATIENCE_SECONDS = 20
PAGE_BYTES = 8 << 20
_UNPACKED_AT_ONCE = 16

Page = dict[TopicPartition, list[Any]]
"""aiokafka's records."""


@contextmanager
def kafka_failures(doing: str) -> Iterator[None]:
    try:
        yield
    except (KafkaError, TimeoutError) as error:
        raise LogError(f"Kafka failed while {doing}: {error!r}") from error


async def next_page(
    consumer: AIOKafkaConsumer, places: Collection[TopicPartition], seconds: float, enough: float = math.inf
) -> Page:
    """From `places`, or with none from all. A small fetch may unpack to gigabytes, so it is taken bit by bit."""
    page: Page = {}
    size, wait_ms = 0, round(seconds * 1000)
    while size < PAGE_BYTES and enough > 0:
        fetched = await consumer.getmany(*places, timeout_ms=wait_ms, max_records=_UNPACKED_AT_ONCE)
        for place, records in fetched.items():
            page.setdefault(place, []).extend(records)
            size += sum(record.serialized_value_size for record in records)
        if sum(map(len, fetched.values())) < _UNPACKED_AT_ONCE:
            break
        wait_ms, enough = 0, enough - _UNPACKED_AT_ONCE
    return page


class RangeReader:
    """Keeps its consumers between reads, since connecting costs more than most reads do."""

    def __init__(self, settings: KafkaSettings, stack: AsyncExitStack) -> None:
        self._settings = settings
        self._stack = stack
        self._idle: list[AIOKafkaConsumer] = []

    async def bounds(self, topic: Topic, partition: int) -> tuple[int, int]:
        place = TopicPartition(self._settings.topic(topic), partition)
        with kafka_failures(f"looking up {place.topic}[{partition}]"):
            async with self._consumer() as consumer, asyncio.timeout(PATIENCE_SECONDS):
                start = (await consumer.beginning_offsets([place]))[place]
                return start, (await consumer.end_offsets([place]))[place]

    async def ends(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]:
        name = self._settings.topic(topic)
        with kafka_failures(f"looking up {name}"):
            async with self._consumer() as consumer, asyncio.timeout(PATIENCE_SECONDS):
                ends = await consumer.end_offsets([TopicPartition(name, number) for number in partitions])
        return {place.partition: end for place, end in ends.items()}

    async def read(self, topic: Topic, partition: int, start: int, end: int) -> AsyncIterator[list[Any]]:
        """Pages of aiokafka's records. It fails, and does not skip, if `start` is no longer kept."""
        if start >= end:
            return
        place = TopicPartition(self._settings.topic(topic), partition)
        # A consumer is held for one page at a time, since the caller may stop reading at any page.
        while start < end:
            with kafka_failures(f"reading {place.topic}[{partition}] at offset {start}"):
                messages, start = await self._fetch(place, start, end)
            if wanted := [message for message in messages if message.offset < end]:
                yield wanted

    async def _fetch(self, place: TopicPartition, start: int, end: int) -> tuple[list[Any], int]:
        async with self._consumer() as consumer, asyncio.timeout(PATIENCE_SECONDS):
            consumer.assign([place])
            consumer.seek(place, start)
            try:
                while True:
                    fetched = await next_page(consumer, [place], 0.2, end - start)
                    if (position := await consumer.position(place)) > start:
                        return fetched.get(place, []), position
            finally:
                consumer.pause(place)

    @asynccontextmanager
    async def _consumer(self) -> AsyncIterator[AIOKafkaConsumer]:
        consumer = self._idle.pop() if self._idle else await self._connect()
        try:
            yield consumer
        finally:
            self._idle.append(consumer)

    async def _connect(self) -> AIOKafkaConsumer:
        consumer = AIOKafkaConsumer(
            **self._settings.connection(),
            enable_auto_commit=False,
            auto_offset_reset="none",
            fetch_max_wait_ms=20,
            max_partition_fetch_bytes=1 << 20,
        )
        try:
            return await self._stack.enter_async_context(started(consumer, self._settings))
        except WardstreamError as error:
            raise LogError(str(error)) from error
