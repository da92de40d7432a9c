"""The Faust apps. Faust gives group membership and delivery; no state lives in it."""

import asyncio
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

import faust
from faust.types import TP

from wardstream.classifier import Detector
from wardstream.errors import WardstreamError
from wardstream.ledger.log import DecisionLog, LogError, LostState
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.classify import Classifier
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.lanes import Input, Lane, Stage
from wardstream.streams.kafka.layout import Layout
from wardstream.streams.kafka.log import KafkaLog
from wardstream.streams.kafka.monitor import Monitor
from wardstream.streams.kafka.stages import ClassifyStage, DecideStage, Replies, SinkStage, group_of
from wardstream.streams.sink import Sink
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic
from wardstream.topics.requester import count_partitions, new_producer, started

DRAIN_SECONDS = 5.0
WATCH_EVERY_SECONDS = 3.0
SESSION_TIMEOUT_SECONDS = 6.0
"""How long a dead worker's partitions wait. It is the least that a broker allows by default."""


class Role:
    """One stage as a Faust app with a consumer group of its own, and a lane for each partition it is given."""

    def __init__(
        self,
        name: str,
        topics: Sequence[Topic],
        new_stage: Callable[[int], Stage],
        cluster: Cluster,
        datadir: str,
    ) -> None:
        self.name = name
        self._new_stage = new_stage
        self._cluster = cluster
        self._topics = {cluster.settings.topic(topic): topic for topic in topics}
        self.lanes: dict[int, Lane] = {}
        self.has_joined = False
        self._held_back: set[TP] = set()
        self._is_draining = False
        self._app = _new_app(name, cluster.settings, datadir)
        self._app.on_partitions_assigned.connect(self._on_assigned)

        async def intake(stream: Any) -> None:
            async for event in stream.noack().events():
                self._dispatch(event)

        channel = self._app.topic(*self._topics, key_type=bytes, value_type=bytes, allow_empty=True)
        self._app.agent(channel, name=name)(intake)

    async def run(self, stop: asyncio.Event) -> None:
        """A fault that no retry mends ends the process, so that its partitions go to another worker."""
        try:
            await self._app.start()
            while not stop.is_set():
                if self._app.should_stop or self._app.crashed:
                    raise WardstreamError(f"the {self.name} stage stopped: {self._app.crash_reason!r}")
                for lane in self.lanes.values():
                    if lane.task.done():
                        lane.task.result()
                self._fetch_where_there_is_room()
                await asyncio.sleep(0.2)
            await self._drain()
        finally:
            self._keep_lanes(())
            await self._app.stop()

    async def check_places(self) -> None:
        """Offsets that start again leave Faust dropping events, which only a new start mends."""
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
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                await asyncio.gather(*(lane.drain() for lane in self.lanes.values()))

    def _dispatch(self, event: Any) -> None:
        message = event.message
        delivered = Input(self._topics[message.topic], message.offset, message.value or b"")
        # The event is kept until all before it are finished, which behind a long scan takes minutes.
        message.value = event.value = None
        # Delivery can begin before Faust reports the assignment.
        is_assigned = message.partition in self.lanes or message.tp in self._app.consumer.assignment()
        if is_assigned and not self._is_draining and message.partition < self._cluster.partitions:
            lane = self._lane(message.partition)
            lane.offer(delivered, event)
            if lane.is_full:
                # `message.tp` is of aiokafka's type, which crashes Faust's fetcher when it is handed back.
                place = TP(message.topic, message.partition)
                # Unlike `pause_partitions`, this still delivers what has been fetched.
                self._app.consumer.on_buffer_full(place)
                self._held_back.add(place)

    def _fetch_where_there_is_room(self) -> None:
        for place in list(self._held_back):
            if (lane := self.lanes.get(place.partition)) and not lane.is_full:
                self._app.consumer.on_buffer_drop(place)
                self._held_back.remove(place)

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
            self.lanes[partition] = Lane(partition, self._new_stage(partition), self._cluster.reader)
        return self.lanes[partition]


def _new_app(role: str, settings: KafkaSettings, datadir: str) -> Any:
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


async def _watch(layout: Layout, roles: Sequence[Role], stop: asyncio.Event) -> None:
    while not stop.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), WATCH_EVERY_SECONDS)
        with suppress(LogError, TimeoutError):  # The lanes deal with a Kafka that does not answer.
            async with asyncio.timeout(0 if stop.is_set() else DRAIN_SECONDS):
                await layout.check()
                for role in roles:
                    await role.check_places()


async def run_worker(
    cluster: Cluster,
    stop: asyncio.Event,
    *,
    detector: Detector | None,
    new_decider: Callable[[DecisionLog], Decider] | None,
    archive: Archive | None,
    trim_every: int,
    monitor_at: tuple[str, int] | None = None,
) -> None:
    """Run each of classify, decide and sink that is given what it needs, until `stop` or a fault of the topics."""
    settings = cluster.settings
    async with AsyncExitStack() as stack:
        datadir = stack.enter_context(tempfile.TemporaryDirectory(prefix="wardstream-faust-"))
        stages: dict[Any, Callable[[int], Stage]] = {}
        if detector is not None:
            classifier = Classifier(detector)
            stack.callback(classifier.close)
            stages[ClassifyStage] = lambda partition: ClassifyStage(cluster, partition, classifier)
        if new_decider is not None:
            # A producer of its own, so that the next batch's records do not queue behind these replies.
            producer = await stack.enter_async_context(started(new_producer(settings, acks=1), settings))
            verdicts = settings.topic(Topic.VERDICTS)
            replies = Replies(producer, verdicts, await count_partitions(producer, verdicts))
            stages[DecideStage] = lambda partition: DecideStage(
                cluster,
                partition,
                new_decider(KafkaLog(cluster, partition)),
                replies,
            )
        if archive is not None:
            stages[SinkStage] = lambda partition: SinkStage(
                Sink(KafkaLog(cluster, partition), archive, trim_every=trim_every)
            )
        layout = Layout(cluster, {topic for kind in stages for topic in (*kind.topics, *kind.other_topics)})
        await layout.check()
        roles = [
            Role(kind.role, kind.topics, new_stage, cluster, datadir) for kind, new_stage in stages.items()
        ]
        if monitor_at is not None:
            monitor = Monitor(
                cluster.reader,
                lambda: {(role.name, key): lane for role in roles for key, lane in role.lanes.items()},
                lambda: [role.name for role in roles if not role.has_joined],
            )
            await stack.enter_async_context(monitor.serving(*monitor_at))
        running = [asyncio.create_task(role.run(stop)) for role in roles]
        running.append(asyncio.create_task(_watch(layout, roles, stop)))
        await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        stop.set()
        await asyncio.wait(running)
        await asyncio.gather(*running)
