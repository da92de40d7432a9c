"""The three stages, each fitted to one partition's topics."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from wardstream.errors import Refusal
from wardstream.ledger.log import Entry, LostState
from wardstream.streams.classify import Classifier
from wardstream.streams.decide.batch import MADE_AGAIN, Delivery
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.lanes import Input, Job
from wardstream.streams.kafka.reader import kafka_failures
from wardstream.streams.sink import Sink
from wardstream.topics.encoding import Json, to_json_unchecked
from wardstream.topics.events import BadInput, Event, decode_event
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic
from wardstream.topics.requests import ClassifyRequest, UnscannedRequest
from wardstream.topics.scored import decode_scored, encode_scored

logger = logging.getLogger(__name__)


def group_of(role: str, settings: KafkaSettings) -> str:
    return f"{settings.topic_prefix}wardstream-{role}"


async def _committed(
    cluster: Cluster, role: str, topics: Sequence[Topic], partition: int
) -> dict[Topic, int]:
    group = group_of(role, cluster.settings)
    offsets = await cluster.committed(group, partition)
    places = {topic: max(offsets.get(cluster.settings.topic(topic), 0), 0) for topic in topics}
    for topic, offset in places.items():
        # Faust would drop every event below it without a word.
        if offset and offset > (await cluster.reader.bounds(topic, partition))[1]:
            raise LostState(
                f"the group {group} is past the end of {topic}[{partition}]: stop its workers, and run "
                f"`kafka-consumer-groups.sh --delete --group {group}`"
            )
    return places


def _decode(delivered: Input, partition: int) -> Event | BadInput:
    topic, offset, value, lost = delivered
    if lost:
        return BadInput(
            "input_lost", f"offsets {offset - lost + 1} to {offset} of `{topic}` were deleted unread"
        )
    return decode_event(topic, value, default_event_id=f"{topic}-{partition}-{offset}")


@dataclass
class ClassifyStage:
    role: ClassVar = "classify"
    topics: ClassVar = (Topic.MESSAGES,)
    other_topics: ClassVar = (Topic.SCORED,)
    linger_seconds: ClassVar = 0.0

    cluster: Cluster
    partition: int
    classifier: Classifier
    _scans: dict[asyncio.Task[Event], tuple[str, str, str]] = field(default_factory=dict, init=False)

    async def open(self) -> Mapping[Topic, int]:
        return await _committed(self.cluster, self.role, self.topics, self.partition)

    async def handle(self, inputs: Sequence[Input]) -> Sequence[Job]:
        """Each text is forwarded when its scan ends, so that a long one does not hold up the rest."""
        return [partial(self._forward, delivered) for delivered in inputs]

    async def close(self) -> None:
        pass

    async def _forward(self, delivered: Input) -> None:
        item = _decode(delivered, self.partition)
        if isinstance(item, Event) and isinstance(item.request, ClassifyRequest):
            scan = asyncio.create_task(self.classifier.classify(item))
            self._scans[scan] = (item.request.agent_id, item.request.session_id, item.event_id)
            try:
                await asyncio.wait([scan])
            finally:
                scan.cancel()
                is_given_up = self._scans.pop(scan, None) is None
            if is_given_up and scan.cancelled():
                return
            item = scan.result()
        scored = self.cluster.settings.topic(Topic.SCORED)
        with kafka_failures(f"writing {scored}[{self.partition}]"):
            await self.cluster.producer.send_and_wait(
                scored, encode_scored(item, delivered.offset), partition=self.partition
            )
        # Only now that the session is sure to be marked.
        if isinstance(item, Event) and isinstance(item.request, UnscannedRequest):
            given_up = (item.request.agent_id, item.request.session_id, item.event_id)
            for scan in [scan for scan, message in self._scans.items() if message == given_up]:
                del self._scans[scan]
                scan.cancel()


@dataclass
class Replies:
    """Sends without waiting: the record is durable already, and a client that hears nothing asks again."""

    producer: AIOKafkaProducer
    topic: str
    partitions: int

    async def send(self, reply: Json, partition: int) -> None:
        try:
            (
                await self.producer.send(self.topic, to_json_unchecked(reply), partition=partition)
            ).add_done_callback(_log_failure)
        except KafkaError as error:
            logger.warning("a reply was not sent: %r", error)


def _log_failure(sending: asyncio.Future[Any]) -> None:
    if not sending.cancelled() and sending.exception() is not None:
        logger.warning("a reply was not sent: %r", sending.exception())


@dataclass
class DecideStage:
    role: ClassVar = "decide"
    topics: ClassVar = (Topic.CONTROL, Topic.SCORED, Topic.ACTIONS)
    other_topics: ClassVar = (Topic.DECISIONS, Topic.SNAPSHOTS, Topic.VERDICTS)
    linger_seconds: ClassVar = 0.0

    cluster: Cluster
    partition: int
    decider: Decider
    replies: Replies

    async def open(self) -> Mapping[Topic, int]:
        """From the last commit, so that what was recorded but not answered before a crash is answered now."""
        state = await self.decider.settled()
        if state.partitions != self.cluster.partitions:
            raise LostState(
                f"chain {self.partition} is one of {state.partitions}, but the log now has {self.cluster.partitions}, "
                "so agents would lose their marks: take another kafka.topic_prefix, and run `wardstream start-afresh`"
            )
        for topic in self.topics:
            if state.next_input.get(topic, 0) > (await self.cluster.reader.bounds(topic, self.partition))[1]:
                loss = BadInput(
                    "input_lost", f"`{topic}` was deleted and made again; what was unread in it is lost"
                )
                await self.decider.handle([Delivery(loss, {"topic": topic, "offset": MADE_AGAIN})])
        recorded = state.next_input
        places = await _committed(self.cluster, self.role, self.topics, self.partition)
        # Kafka forgets an idle group's offsets; the log does not.
        return {topic: offset or recorded.get(topic, 0) for topic, offset in places.items()}

    async def handle(self, inputs: Sequence[Input]) -> None:
        deliveries = [self._delivery(delivered) for delivered in inputs]
        for delivery, reply in zip(deliveries, await self.decider.handle(deliveries), strict=True):
            if reply is not None and delivery.item.reply_partition is not None:
                await self.replies.send(reply, delivery.item.reply_partition)

    async def close(self) -> None:
        await self.decider.sign_at_stop()
        await self.decider.close()

    def _delivery(self, delivered: Input) -> Delivery:
        position: Json = {"topic": delivered.topic, "offset": delivered.offset}
        if delivered.topic == Topic.SCORED and not delivered.lost:
            item, origin = decode_scored(delivered.value)
            position |= {} if origin is None else {"origin": origin}
        else:
            item = _decode(delivered, self.partition)
        if item.reply_partition is not None and not 0 <= item.reply_partition < self.replies.partitions:
            if isinstance(item, Event):
                cause = f"reply_partition: `verdicts` has only {self.replies.partitions} partitions"
                item = BadInput.from_event(item, Refusal("invalid_request", cause))
            item = replace(item, reply_partition=None)
        return Delivery(item, position)


@dataclass
class SinkStage:
    role: ClassVar = "sink"
    topics: ClassVar = (Topic.DECISIONS,)
    other_topics: ClassVar = (Topic.SNAPSHOTS,)
    linger_seconds: ClassVar = 1.0  # ClickHouse wants few, large inserts.

    sink: Sink

    async def open(self) -> Mapping[Topic, int]:
        await self.sink.catch_up()
        return {Topic.DECISIONS: await self.sink.resume()}

    async def handle(self, inputs: Sequence[Input]) -> None:
        if entries := [
            Entry(delivered.offset, delivered.value) for delivered in inputs if not delivered.lost
        ]:
            await self.sink.deliver(entries)

    async def close(self) -> None:
        pass
