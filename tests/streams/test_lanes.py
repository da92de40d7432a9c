import asyncio
import random
from functools import partial
from types import SimpleNamespace

import pytest

from tests.support.deployments import eventually, kafka_section
from wardstream.client import KafkaSettings
from wardstream.ledger.log import Fenced
from wardstream.streams.kafka import monitor
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.lanes import FULL_AT_BYTES, Input, Lane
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
            lane.offer(Input(Topic.ACTIONS, offset, values[offset]), last)
        await last.wait()
        lane.stop()
    assert stage.taken == values


class Deferring:
    """Each input's job fails once, and then ends when the test says."""

    linger_seconds = 0

    def __init__(self, count):
        self.may_end, self.ended = ([asyncio.Event() for _ in range(count)] for _ in range(2))
        self.tried = set()

    async def open(self):
        return {Topic.MESSAGES: 0}

    async def handle(self, inputs):
        return [partial(self.work, one) for one in inputs]

    async def work(self, one):
        if one.value == b"bug":
            raise ZeroDivisionError
        if one.offset not in self.tried:
            self.tried.add(one.offset)
            raise Fenced("not this time")
        await self.may_end[one.offset].wait()
        self.ended[one.offset].set()


@pytest.mark.parametrize("seed", range(5))
async def test_jobs_end_in_any_order_and_no_acknowledgement_passes_an_unfinished_one(seed):
    rng, count = random.Random(seed), 12
    stage, events = Deferring(count), [Acknowledgement() for _ in range(count)]
    lane = Lane(0, stage, reader=None)
    for offset, event in enumerate(events):
        lane.offer(Input(Topic.MESSAGES, offset, b""), event)
        await asyncio.sleep(rng.choice([0, 0.005]))

    for offset in rng.sample(range(count), count):
        assert not any(event.is_set() for event in events[offset:])
        stage.may_end[offset].set()
        await stage.ended[offset].wait()
        await asyncio.sleep(0.005)
    await events[-1].wait()
    lane.stop()
    assert all(event.is_set() for event in events)


async def test_a_jobs_unexpected_fault_ends_the_lane_with_nothing_acknowledged():
    lane, event = Lane(0, Deferring(1), reader=None), Acknowledgement()
    lane.offer(Input(Topic.MESSAGES, 0, b"bug"), event)
    with pytest.RaisesGroup(ZeroDivisionError):
        await lane.task
    assert not event.is_set()


async def test_large_inputs_fill_a_lane_and_only_some_run_at_once():
    stage, events = Deferring(8), [Acknowledgement() for _ in range(8)]
    lane = Lane(0, stage, reader=None)
    for offset, event in enumerate(events):
        assert lane.is_full == (offset >= 4)
        lane.offer(Input(Topic.MESSAGES, offset, bytes(FULL_AT_BYTES // 4)), event)
    stage.may_end[0].set()
    await stage.ended[0].wait()
    await asyncio.sleep(0.05)
    assert (stage.tried, lane.is_full) == (set(range(5)), True)
    for may_end in stage.may_end:
        may_end.set()
    await events[-1].wait()
    assert (lane.is_full, lane.failing_since) == (False, None)
    lane.stop()


class Level:
    """A topic with nothing in it beyond the one input."""

    async def bounds(self, topic, partition):
        return 0, 1


async def test_a_hung_job_and_a_role_outside_its_group_fail_the_check(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(monitor, "time", clock)
    stage, event, outside = Deferring(1), Acknowledgement(), ["sink"]
    stage.tried.add(0)
    lane = Lane(0, stage, reader=None)
    watching = monitor.Monitor(Level(), lambda: {("classify", 0): lane}, lambda: outside)
    lane.offer(Input(Topic.MESSAGES, 0, b""), event)
    await asyncio.to_thread(eventually, lambda: lane.has_running_jobs)

    async def faults_after(seconds):
        await watching.look()
        clock.now += seconds
        await watching.look()
        return [fault.partition(" for ")[0] for fault in watching.faults()]

    assert await faults_after(1) == ["sink has not joined its group"]
    outside.clear()
    assert await faults_after(monitor.STALLED_SECONDS) == []  # A scan may be long.
    monkeypatch.setattr(monitor, "SCAN_SECONDS_A_MIB", 0)
    assert await faults_after(monitor.STALLED_SECONDS + 1) == ["classify has finished nothing of [0]"]
    stage.may_end[0].set()
    await event.wait()
    assert await faults_after(0) == []
    lane.stop()
