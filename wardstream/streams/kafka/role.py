"""The Faust app round one agent. Faust gives group membership and commits; no state lives in it."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from functools import partial, wraps
from typing import Any, cast

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.types import TP

from wardstream.errors import WardstreamError
from wardstream.ledger.log import LostState
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.consumer import PageConsumer
from wardstream.streams.kafka.groups import group_of
from wardstream.streams.kafka.lanes import AgentLoop, Input, Lane
from wardstream.streams.kafka.reader import Page
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic

DRAIN_SECONDS = 5.0
_SMALL_PAGE_BYTES = 64 << 10
SESSION_TIMEOUT_SECONDS = 6.0
"""How long a dead worker's partitions wait. It is the least that a broker allows by default."""


class Role:
    """One stage as a Faust app with a consumer group of its own, and a lane for each partition it is given."""

    _agent_loop: AgentLoop

    def __init__(
        self,
        name: str,
        cluster: Cluster,
        datadir: str,
        *,
        consumes: Sequence[Topic],
        also_uses: Sequence[Topic] = (),
        rest_seconds: float = 0,
    ) -> None:
        """`rest_seconds` pass after a small page, or each record would cost the broker and this process a fetch."""
        self._rest_seconds = rest_seconds
        self.name = name
        self.consumes = consumes
        self.also_uses = also_uses
        self._cluster = cluster
        self._topics = {cluster.settings.topic(topic): topic for topic in consumes}
        self.lanes: dict[int, Lane] = {}
        self.has_joined = False
        self._held_back: set[TopicPartition] = set()
        self._is_draining = False
        self.app = _new_app(name, cluster.settings, datadir)
        self.app.transport.Consumer = PageConsumer  # type: ignore[misc]
        self.app.on_partitions_assigned.connect(self._on_assigned)  # type: ignore[arg-type]
        self.channel = self.app.topic(*self._topics, key_type=bytes, value_type=bytes, allow_empty=True)

    def for_each_partition(self, agent_loop: AgentLoop) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """Run an agent once for each partition while it is ours, with that partition's lane as its stream.

        Faust's `isolated_partitions` would part the topics that share a partition number, and would start the
        agent again, without its state, at every rebalance.
        """
        self._agent_loop = agent_loop

        @wraps(agent_loop)
        async def fill_lanes(_: Any) -> None:
            try:
                while True:
                    self._held_back = set(filter(self._is_full, self._held_back))
                    page = await self._consumer.next_page(frozenset(self._held_back))
                    for place, records in page.items():
                        self._dispatch(place, records)
                    if self._rest_seconds and _is_small(page):
                        await asyncio.sleep(self._rest_seconds)
            except Exception as error:  # Faust would start the agent again, for ever.
                await self.app.crash(error)

        return fill_lanes

    async def run(self, stop: asyncio.Event) -> None:
        """A fault that no retry mends ends the process, so that its partitions go to another worker."""
        # Faust's start waits for the group to form, which with no broker is for ever.
        starting = asyncio.create_task(self.app.start())
        try:
            while not stop.is_set():
                self._raise_if_the_start_failed(starting)
                if self.app.should_stop or self.app.crashed:
                    raise WardstreamError(f"the {self.name} stage stopped: {self.app.crash_reason!r}")
                self._raise_if_a_lane_failed()
                await asyncio.sleep(0.2)
            await self._drain()
        finally:
            starting.cancel()
            await asyncio.gather(starting, return_exceptions=True)
            self._keep_lanes(())
            await self.app.stop()

    async def check_places(self) -> None:
        """Offsets that start again leave a lane dropping events, which only a new start mends."""
        for name, topic in self._topics.items():
            # The places are taken first, since a topic only grows.
            places = {number: lane.places.get(topic, 0) for number, lane in self.lanes.items()}
            ends = await self._cluster.reader.ends(topic, places) if places else {}
            if any(offset > ends[number] for number, offset in places.items()):
                raise LostState(
                    f"{name!r} was deleted and made again, or has lost its end: start this worker again"
                )

    async def _drain(self) -> None:
        """What is not finished in time, or comes meanwhile, is not acknowledged, and goes to the next owner."""
        self._is_draining = True
        for lane in self.lanes.values():
            lane.drain()
        if self.lanes:
            await asyncio.wait([lane.task for lane in self.lanes.values()], timeout=DRAIN_SECONDS)
        self._raise_if_a_lane_failed()

    def _raise_if_the_start_failed(self, starting: asyncio.Task[None]) -> None:
        try:
            if starting.done():
                starting.result()
        except KafkaError as error:
            raise WardstreamError(f"the {self.name} stage could not start: {error}") from error

    def _raise_if_a_lane_failed(self) -> None:
        for lane in self.lanes.values():
            if lane.task.done():
                lane.task.result()

    @property
    def _consumer(self) -> PageConsumer:
        return cast(PageConsumer, self.app.consumer)

    def _dispatch(self, place: TopicPartition, records: Iterable[Any]) -> None:
        topic, partition = self._topics[place.topic], place.partition
        # Delivery can begin before Faust reports the assignment.
        is_assigned = partition in self.lanes or place in self._consumer.assignment()
        if is_assigned and not self._is_draining and partition < self._cluster.partitions:
            self._lane(partition).offer(Input(topic, one.offset, one.value or b"") for one in records)
            self._held_back.add(place)  # Until the next fetch finds that there is room.

    def _is_full(self, place: TopicPartition) -> bool:
        return place.partition in self.lanes and self.lanes[place.partition].is_full

    def _acknowledge(self, partition: int, topic: Topic, offset: int) -> None:
        self._consumer.finish(TP(self._cluster.settings.topic(topic), partition), offset)

    async def _on_assigned(self, _: Any, assigned: Iterable[Any], **__: Any) -> None:
        # A partition that stays keeps its state: if another worker wrote meanwhile, the next write is fenced.
        self._keep_lanes(
            {place.partition for place in assigned if place.partition < self._cluster.partitions}
        )
        self.has_joined = True

    def _keep_lanes(self, partitions: Iterable[int]) -> None:
        for partition in self.lanes.keys() - set(partitions):
            self.lanes.pop(partition).stop()
        for partition in partitions:
            self._lane(partition)

    def _lane(self, partition: int) -> Lane:
        if partition not in self.lanes:
            acknowledge = partial(self._acknowledge, partition)
            self.lanes[partition] = Lane(partition, self._agent_loop, self._cluster.reader, acknowledge)
        return self.lanes[partition]


def _is_small(page: Page) -> bool:
    return sum(one.serialized_value_size for records in page.values() for one in records) < _SMALL_PAGE_BYTES


def _new_app(role: str, settings: KafkaSettings, datadir: str) -> faust.App:
    credentials: Any = settings.ssl_context() and faust.SSLCredentials(settings.ssl_context())
    if settings.uses_sasl:
        credentials = faust.SASLCredentials(
            username=settings.sasl_username,
            password=settings.password(),
            mechanism=settings.sasl_mechanism,
            ssl_context=settings.ssl_context(),
        )
    return faust.App(
        group_of(role, settings),
        broker=[f"kafka://{server}" for server in settings.bootstrap_servers],
        broker_credentials=credentials,
        broker_session_timeout=SESSION_TIMEOUT_SECONDS,
        broker_heartbeat_interval=1.0,
        broker_commit_interval=1.0,
        consumer_auto_offset_reset="earliest",
        key_serializer="raw",
        value_serializer="raw",
        datadir=datadir,
        stream_wait_empty=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        loop=asyncio.get_running_loop(),
    )
