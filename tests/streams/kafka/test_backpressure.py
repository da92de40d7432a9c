"""Faust's own consumer, held back by a lane that is full."""

import asyncio

from tests.support.deployments import kafka_section
from wardstream.client import KafkaSettings
from wardstream.streams.kafka import lanes
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.worker import Role
from wardstream.topics.names import Topic


class Echo:
    """Sends the next input only once it has the last, so each needs a fetch of its own."""

    linger_seconds = 0

    def __init__(self, cluster, count):
        self.cluster, self.count, self.taken, self.has_all = cluster, count, [], asyncio.Event()

    async def open(self):
        await self.send()
        return {Topic.ACTIONS: 0}

    async def send(self):
        await self.cluster.producer.send_and_wait(self.cluster.settings.topic(Topic.ACTIONS), b"x")

    async def handle(self, inputs):
        for one in inputs:
            self.taken.append(one.offset)
            if len(self.taken) < self.count:
                await self.send()
            else:
                self.has_all.set()

    async def close(self):
        pass


async def test_a_partition_that_was_full_is_fetched_again(broker, monkeypatch, tmp_path):
    monkeypatch.setattr(lanes, "FULL_AT_EVENTS", 1)
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    await create_topics(settings, {}, None)
    async with Cluster.open(settings) as cluster:
        stage = Echo(cluster, 4)
        await Role("decide", [Topic.ACTIONS], lambda _: stage, cluster, str(tmp_path)).run(stage.has_all)
    assert stage.taken == [0, 1, 2, 3]
