"""The `classify` agent: from `messages` to `scored`."""

import asyncio
from functools import partial

from wardstream.streams.classify import Classifier
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.groups import committed_places
from wardstream.streams.kafka.lanes import Input, Lane
from wardstream.streams.kafka.reader import kafka_failures
from wardstream.streams.kafka.role import Role
from wardstream.streams.pool.sizes import READ_INLINE
from wardstream.topics.events import BadInput, Event
from wardstream.topics.names import Topic
from wardstream.topics.requests import ClassifyRequest, UnscannedRequest
from wardstream.topics.scored import encode_scored


def classify_role(cluster: Cluster, datadir: str, classifier: Classifier) -> Role:
    role = Role("classify", cluster, datadir, consumes=[Topic.MESSAGES], also_uses=[Topic.SCORED])
    app, scored = role.app, cluster.settings.topic(Topic.SCORED)

    @app.agent(role.channel, name="classify")
    @role.for_each_partition
    async def classify(stream: Lane) -> None:
        """Forward each message when its own scan ends, so that a long text does not hold up the rest."""
        partition, scans = stream.partition, Scans(classifier)

        async def scan_and_forward(message: Input) -> None:
            item = await scans.read(message, partition)
            if isinstance(item, Event) and isinstance(item.request, ClassifyRequest):
                if (scanned := await scans.scan(item, item.request)) is None:
                    return
                item = scanned
            elif isinstance(item, Event):
                item = await classifier.classify(item)
            with kafka_failures(f"writing {scored}[{partition}]"):
                value = encode_scored(item, message.offset)
                await cluster.producer.send_and_wait(scored, value, partition=partition)
            if isinstance(item, Event) and isinstance(item.request, UnscannedRequest):
                await scans.give_up(item, item.request)  # Only now that the session is sure to be marked.

        start = await stream.until_done(committed_places, cluster, role.name, role.consumes, partition)
        async for messages in stream.batches(start):
            for message in messages:
                await stream.start_job(scan_and_forward, message)

    return role


class Scans:
    """One partition's running scans, which a client that stops waiting gives up."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._running: dict[asyncio.Task[Event], tuple[str, str, str]] = {}
        self._reading = asyncio.Lock()

    async def read(self, message: Input, partition: int) -> Event | BadInput:
        if len(message.value) <= READ_INLINE:
            return message.decode(partition)
        async with self._reading:
            return await self._classifier.read(partial(message.decode, partition), is_large=True)

    async def scan(self, event: Event, request: ClassifyRequest) -> Event | None:
        """None if it was given up."""
        scan = asyncio.create_task(self._classifier.classify(event))
        self._running[scan] = (request.agent_id, request.session_id, event.event_id)
        try:
            await asyncio.wait([scan])
        finally:
            scan.cancel()
            is_given_up = self._running.pop(scan, None) is None
        return None if is_given_up and scan.cancelled() else scan.result()

    async def give_up(self, event: Event, request: UnscannedRequest) -> None:
        given_up = (request.agent_id, request.session_id, event.event_id)
        async with self._reading:  # Its message may not have been read yet.
            for scan in [scan for scan, message in self._running.items() if message == given_up]:
                del self._running[scan]
                scan.cancel()
