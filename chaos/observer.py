"""Looking at Kafka and ClickHouse from outside."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import aiohttp
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic, RecordsToDelete
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import KafkaError

from chaos.waiting import until
from wardstream.streams.kafka.layout import topic_config
from wardstream.topics.names import Topic


@dataclass
class KafkaObserver:
    servers: list[str]
    prefix: str

    async def follow(self, topic: str, partitions: int, take: Callable[[int, int, bytes], None]) -> None:
        """From offset 0, for ever. It fails if it is overtaken by a trim."""
        async with self._consumer() as consumer:
            places = [TopicPartition(self.prefix + topic, number) for number in range(partitions)]
            consumer.assign(places)
            for place in places:
                consumer.seek(place, 0)
            while True:
                for messages in (await consumer.getmany(timeout_ms=1000)).values():
                    for message in messages:
                        take(message.partition, message.offset, message.value)

    async def bounds(self, topic: str, partition: int) -> tuple[int, int]:
        place = TopicPartition(self.prefix + topic, partition)
        async with self._consumer() as consumer:
            start = (await consumer.beginning_offsets([place]))[place]
            return start, (await consumer.end_offsets([place]))[place]

    async def delete_before(self, topic: str, partition: int, offset: int) -> None:
        async with self._admin() as admin:
            await admin.delete_records(
                {TopicPartition(self.prefix + topic, partition): RecordsToDelete(offset)}
            )

    async def grow(self, partitions: int, *topics: str) -> None:
        async with self._admin() as admin:
            await admin.create_partitions(
                {self.prefix + topic: NewPartitions(partitions) for topic in topics}
            )

    async def delete(self, *topics: str) -> None:
        names = {self.prefix + topic for topic in topics}
        async with self._admin() as admin:
            await admin.delete_topics([*names])

            async def are_gone() -> bool:
                return names.isdisjoint(await admin.list_topics())

            await until("the topics to go", are_gone)

    async def create(self, topic: str, partitions: int, changed: dict[str, str], replicas: int = 1) -> None:
        """As `topics create` would, but for the `changed` settings."""
        config = topic_config(Topic(topic), replicas) | changed
        async with self._admin() as admin:
            await admin.create_topics(
                [NewTopic(self.prefix + topic, partitions, replicas, topic_configs=config)]
            )

    async def make_again(self, topic: str) -> None:
        partitions = await until("the topic's partitions", lambda: self.partitions(topic))
        await self.delete(topic)
        await self.create(topic, len(partitions), {}, len(partitions[0]["replicas"]))

    async def shares(self, role: str) -> list[int]:
        """How many partitions each member has. Empty while the group is changing."""
        with suppress(KafkaError):
            async with self._admin() as admin:
                (response,) = await admin.describe_consumer_groups([f"{self.prefix}wardstream-{role}"])
            _, _, state, _, _, members, *_ = response.groups[0]
            if state == "Stable":
                shares = (ConsumerProtocolMemberAssignment.decode(member[4]) for member in members)
                return [len(share.partitions()) for share in shares]
        return []

    async def partitions(self, *topics: str) -> list[dict]:
        """Each with its `leader` and `isr`. None of them if Kafka does not answer."""
        with suppress(KafkaError):
            async with self._admin() as admin:
                described = await admin.describe_topics([self.prefix + topic for topic in topics])
            return [partition for topic in described for partition in topic["partitions"]]
        return []

    def _consumer(self) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(bootstrap_servers=self.servers, auto_offset_reset="none")

    @asynccontextmanager
    async def _admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        admin = AIOKafkaAdminClient(bootstrap_servers=self.servers, request_timeout_ms=10_000)
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()


async def http(port: int, path: str, body: str | None = None) -> tuple[int, str]:
    """The status is 0 if nothing answers."""
    with suppress(aiohttp.ClientError):
        method = "GET" if body is None else "POST"
        async with aiohttp.request(method, f"http://127.0.0.1:{port}{path}", data=body) as response:
            return response.status, await response.text()
    return 0, ""


async def select(port: int, sql: str) -> list[list]:
    """No rows if ClickHouse fails."""
    status, text = await http(port, "/", f"{sql} FORMAT JSONCompactEachRow")
    return [json.loads(line) for line in text.splitlines()] if status == 200 else []
