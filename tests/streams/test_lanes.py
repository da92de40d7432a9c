import asyncio

import pytest

from tests.support.deployments import kafka_section
from wardstream.client import KafkaSettings
from wardstream.ledger.log import Fenced
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.lanes import Input, Lane
from wardstream.topics.names import Topic


class Recorder:
    linger_seconds = 0

    def __init__(self, failures):
        self.taken, self.failures = [], failures

    async def open(self):
        return {Topic.ACTIONS: 0}

    async def handle(self, inputs):
        if inputs and self.failures:
            self.failures -= 1
            raise Fenced("not this time")
        self.taken += [one.value for one in inputs]


class Acknowledgement(asyncio.Event):
    ack = asyncio.Event.set


@pytest.mark.parametrize("failures", [0, 2])
async def test_a_stage_gets_each_input_once_and_in_order_whatever_is_delivered(broker, failures):
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    await create_topics(settings, {}, None)
    values = [b"%d" % number for number in range(8)]
    async with Cluster.open(settings) as cluster:
        for value in values:
            await cluster.producer.send_and_wait(settings.topic(Topic.ACTIONS), value)
        stage = Recorder(failures)
        lane = Lane(0, stage, cluster.reader)
        for offset in (2, 3, 1, 2, 7):
            last = Acknowledgement()
            await lane.offer(Input(Topic.ACTIONS, offset, values[offset]), last)
        await last.wait()
        lane.stop()
    assert stage.taken == values
