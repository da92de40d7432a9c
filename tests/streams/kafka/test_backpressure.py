"""Faust's own consumer, held back by a lane that is full."""

import asyncio
from functools import partial

from tests.support.deployments import kafka_section
from wardstream.client import KafkaSettings
from wardstream.streams.kafka import lanes
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.role import Role
from wardstream.topics.names import Topic


async def test_a_partition_that_was_full_is_fetched_again(broker, monkeypatch, tmp_path):
    monkeypatch.setattr(lanes, "FULL_AT_EVENTS", 1)
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    await create_topics(settings, {}, None)
    taken, has_all = [], asyncio.Event()
    async with Cluster.open(settings) as cluster:
        role = Role("decide", cluster, str(tmp_path), consumes=[Topic.ACTIONS])
        send = partial(cluster.producer.send_and_wait, settings.topic(Topic.ACTIONS), b"x")

        @role.app.agent(role.channel)
        @role.for_each_partition
        async def echo(stream):
            """Sends the next input only once it has the last, so each needs a fetch of its own."""
            await send()
            async for inputs in stream.batches({Topic.ACTIONS: 0}):
                for one in inputs:
                    taken.append(one.offset)
                    if len(taken) < 4:
                        await send()
                    else:
                        has_all.set()

        await role.run(has_all)
    assert taken == [0, 1, 2, 3]
