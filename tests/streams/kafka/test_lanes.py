import asyncio
import itertools
import random
from collections import defaultdict
from types import SimpleNamespace

import pytest

from tests.support.deployments import eventually, kafka_section
from wardstream.client import KafkaSettings
from wardstream.ledger.log import Fenced, LogError
from wardstream.streams.kafka import monitor
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.lanes import FULL_AT_BYTES, Input, Lane
from wardstream.topics.names import Topic


class Recorder:
    def __init__(self, failures=0, topics=(Topic.ACTIONS,)):
        self.taken, self.failures, self.topics = [], failures, topics

    async def __call__(self, stream):
        async for inputs in stream.batches(dict.fromkeys(self.topics, 0)):
            await stream.until_done(self.take, inputs)

    async def take(self, inputs):
        if inputs and self.failures:
            self.failures -= 1
            raise Fenced("not this time")
        self.taken += [one.value for one in inputs]


class Acknowledged(defaultdict):
    """An event for each offset, which is set when that or a later one is acknowledged."""

    def __init__(self):
        super().__init__(asyncio.Event)

    def __call__(self, topic, offset):
        for earlier in range(offset + 1):
            self[earlier].set()

    def are_set(self, count):
        return [self[offset].is_set() for offset in range(count)]


@pytest.mark.parametrize("failures", [0, 2])
async def test_an_agent_gets_each_input_once_and_in_order_whatever_is_delivered(broker, failures):
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    await create_topics(settings, {}, None)
    values = [b"%d" % number for number in range(8)]
    async with Cluster.open(settings) as cluster:
        for value in values:
            await cluster.producer.send_and_wait(settings.topic(Topic.ACTIONS), value)
        agent, events = Recorder(failures), Acknowledged()
        lane = Lane(0, agent, cluster.reader, events)
        lane.offer(Input(Topic.ACTIONS, offset, values[offset]) for offset in (2, 3, 1, 2, 7))
        await events[7].wait()
        lane.stop()
    assert agent.taken == values


class Unsteady:
    """A reader that gives two inputs a page, and fails every other time. Offsets below 1 are deleted."""

    def __init__(self, end):
        self.end, self.fails = end, itertools.cycle([True, False])

    async def bounds(self, topic, partition):
        return 1, self.end

    async def read(self, topic, partition, start, end):
        if next(self.fails):
            raise LogError("not this time")
        offsets = range(start, min(start + 2, end))
        yield [SimpleNamespace(offset=offset, value=f"{topic} {offset}".encode()) for offset in offsets]


async def test_control_comes_first_and_a_failed_read_of_a_gap_goes_on_where_it_was():
    agent, events = Recorder(topics=(Topic.ACTIONS, Topic.CONTROL)), Acknowledged()
    lane = Lane(0, agent, Unsteady(end=4), events)
    lane.offer([Input(Topic.ACTIONS, 3, b"actions 3")])
    await events[3].wait()
    lane.stop()
    lost = b""
    assert agent.taken == [
        *(lost, b"control 1", b"control 2", b"control 3"),
        *(lost, b"actions 1", b"actions 2", b"actions 3"),
    ]
    assert (lane.places, lane.failing_since) == ({Topic.ACTIONS: 4, Topic.CONTROL: 4}, None)


async def test_a_batch_is_acknowledged_only_once_the_agent_has_finished_with_it():
    async def fails_on_the_second(stream):
        async for inputs in stream.batches({Topic.ACTIONS: 0}):
            if inputs:
                await asyncio.sleep(0.01)
                acknowledged_early.append(events[inputs[0].offset].is_set())
                if inputs[0].offset:
                    raise ZeroDivisionError

    events, acknowledged_early = Acknowledged(), []
    lane = Lane(0, fails_on_the_second, None, events)
    lane.offer([Input(Topic.ACTIONS, 0, b"")])
    await events[0].wait()
    lane.offer([Input(Topic.ACTIONS, 1, b"")])
    with pytest.RaisesGroup(ZeroDivisionError):
        await lane.task
    assert (acknowledged_early, events[1].is_set()) == ([False, False], False)


@pytest.mark.parametrize("linger_seconds", [0, 86_400])
async def test_a_drained_lane_ends_its_batches_once_every_job_is_done_and_acknowledged(linger_seconds):
    async def agent(stream):
        async for inputs in stream.batches({Topic.MESSAGES: 0}, linger_seconds=linger_seconds):
            for one in inputs:
                await stream.start_job(lambda _: asyncio.sleep(0.01), one)
        at_the_end.extend(events.are_set(2))

    events, at_the_end = Acknowledged(), []
    lane = Lane(0, agent, None, events)
    lane.offer([Input(Topic.MESSAGES, 0, b"")])
    await events[0].wait()
    lane.offer([Input(Topic.MESSAGES, 1, b"")])
    lane.drain()
    await lane.task
    assert at_the_end == [True, True]


class Deferring:
    """Each input's job fails once, and then ends when the test says."""

    def __init__(self, count):
        self.may_end, self.ended = ([asyncio.Event() for _ in range(count)] for _ in range(2))
        self.tried = set()

    async def __call__(self, stream):
        async for inputs in stream.batches({Topic.MESSAGES: 0}):
            for one in inputs:
                await stream.start_job(self.work, one)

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
    agent, events = Deferring(count), Acknowledged()
    lane = Lane(0, agent, None, events)
    for offset in range(count):
        lane.offer([Input(Topic.MESSAGES, offset, b"")])
        await asyncio.sleep(rng.choice([0, 0.005]))

    for offset in rng.sample(range(count), count):
        assert not any(events.are_set(count)[offset:])
        agent.may_end[offset].set()
        await agent.ended[offset].wait()
        await asyncio.sleep(0.005)
    await events[count - 1].wait()
    lane.stop()


async def test_a_jobs_unexpected_fault_ends_the_lane_with_nothing_acknowledged():
    events = Acknowledged()
    lane = Lane(0, Deferring(1), None, events)
    lane.offer([Input(Topic.MESSAGES, 0, b"bug")])
    with pytest.RaisesGroup(ZeroDivisionError):
        await lane.task
    assert not events[0].is_set()


async def test_large_inputs_fill_a_lane_and_only_some_run_at_once():
    agent, events = Deferring(8), Acknowledged()
    lane = Lane(0, agent, None, events)
    for offset in range(8):
        assert lane.is_full == (offset >= 4)
        lane.offer([Input(Topic.MESSAGES, offset, bytes(FULL_AT_BYTES // 4))])
    agent.may_end[0].set()
    await agent.ended[0].wait()
    await asyncio.sleep(0.05)
    assert (agent.tried, lane.is_full) == (set(range(5)), True)
    for may_end in agent.may_end:
        may_end.set()
    await events[7].wait()
    assert (lane.is_full, lane.failing_since) == (False, None)
    lane.stop()


class Level:
    """A topic with nothing in it beyond the one input."""

    async def bounds(self, topic, partition):
        return 0, 1


async def test_a_hung_job_and_a_role_outside_its_group_fail_the_check(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(monitor, "time", clock)
    agent, events, outside = Deferring(1), Acknowledged(), ["sink"]
    agent.tried.add(0)
    lane = Lane(0, agent, None, events)
    watching = monitor.Monitor(Level(), lambda: {("classify", 0): lane}, lambda: outside)
    lane.offer([Input(Topic.MESSAGES, 0, b"")])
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
    agent.may_end[0].set()
    await events[0].wait()
    assert await faults_after(0) == []
    lane.stop()
