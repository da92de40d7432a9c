"""One process's connections to Kafka."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Self

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from wardstream.errors import WardstreamError
from wardstream.ledger.log import LogError
from wardstream.streams.kafka.reader import RangeReader, kafka_failures
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic
from wardstream.topics.requester import count_partitions, new_producer, started


@dataclass(frozen=True)
class Cluster:
    settings: KafkaSettings
    producer: AIOKafkaProducer
    reader: RangeReader
    partitions: int
    """The log's chains, which a grown `decisions` has more partitions than. 0 until they are opened."""

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: KafkaSettings) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            # Not idempotent: a retried write lands at the wrong offset, and so is void.
            producer = await stack.enter_async_context(started(new_producer(settings), settings))
            reader = RangeReader(settings, stack)
            count = await count_partitions(producer, settings.topic(Topic.DECISIONS))
            ends = await reader.ends(Topic.DECISIONS, range(count))
            chains = max((number + 1 for number, end in ends.items() if end), default=0)
            yield cls(settings, producer, reader, chains)

    async def delete_before(self, topic: Topic, partition: int, offset: int) -> None:
        place = TopicPartition(self.settings.topic(topic), partition)
        with kafka_failures(f"trimming {place.topic}[{partition}]"):
            async with self.admin() as admin:
                await admin.delete_records({place: RecordsToDelete(before_offset=offset)})

    async def committed(self, group: str, partition: int) -> dict[str, int]:
        """A group's committed offsets on one partition number, by topic name."""
        with kafka_failures(f"reading the offsets of {group}"):
            async with self.admin() as admin:
                offsets = await admin.list_consumer_group_offsets(group)
        return {place.topic: held.offset for place, held in offsets.items() if place.partition == partition}

    @asynccontextmanager
    async def admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        # A new one each time: it is seldom needed, and it does not follow a cluster's changes.
        try:
            async with started(AIOKafkaAdminClient(**self.settings.connection()), self.settings) as admin:
                yield admin
        except WardstreamError as error:
            raise LogError(str(error)) from error
