"""Request and reply over Kafka, for the SDK and the gateway alike."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, NamedTuple, Self, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import (
    KafkaError,
    MessageSizeTooLargeError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
)

from wardstream.errors import NoVerdict, Refusal, WardstreamError
from wardstream.topics.encoding import Json, parse_object, to_json, utf8
from wardstream.topics.events import Gateway, encode_event, request_digest
from wardstream.topics.kafka import MESSAGE_SIZE, KafkaSettings
from wardstream.topics.names import Topic, partition_of_agent
from wardstream.topics.requests import DEFAULT_AGENT
from wardstream.topics.verdicts import APPROVAL_ENDED
from wardstream.topics.waiters import PromptWaiters, Waiters

logger = logging.getLogger(__name__)

FIRST_RESEND_SECONDS = 2.0
LONGEST_RESEND_SECONDS = 8.0

KafkaClient = TypeVar("KafkaClient", bound=Any)


@asynccontextmanager
async def started(client: KafkaClient, settings: KafkaSettings) -> AsyncIterator[KafkaClient]:
    """Run an aiokafka producer, consumer or admin client, and close it even if it never connects."""
    try:
        try:
            await client.start()
        except KafkaError as error:
            servers = ",".join(settings.bootstrap_servers)
            raise WardstreamError(
                f"cannot connect to Kafka at {servers} with {settings.security_protocol} "
                f"({type(error).__name__}): check the address, the credentials and the certificates"
            ) from error
        yield client
    finally:
        # Closing a consumer whose fetch task has not yet run raises CancelledError from inside aiokafka.
        await asyncio.sleep(0)
        await (client.stop() if hasattr(client, "stop") else client.close())


def new_producer(settings: KafkaSettings, *, acks: int | str = "all") -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **settings.connection(), acks=acks, max_batch_size=256 << 10, max_request_size=MESSAGE_SIZE
    )


async def count_partitions(producer: AIOKafkaProducer, topic: str) -> int:
    try:
        # aiokafka waits 40 s for a missing topic to appear.
        return len(await asyncio.wait_for(producer.partitions_for(topic), 5))
    except (TimeoutError, UnknownTopicOrPartitionError):
        raise WardstreamError(f"Kafka has no topic {topic!r}: run `wardstream topics create`") from None
    except TopicAuthorizationFailedError:
        raise WardstreamError(f"Kafka denies this user the topic {topic!r}") from None


class Encoded(NamedTuple):
    agent_id: str
    reply_key: bytes
    value: bytes


def encode(kind: str, fields: Json, inbox: int, principal: str | None, gateway: Gateway | None) -> Encoded:
    agent_id = fields.get("agent_id", DEFAULT_AGENT)
    return Encoded(
        agent_id,
        to_json([agent_id, kind, fields["event_id"], request_digest(kind, fields)]),
        encode_event(
            kind, fields, sent_at=time.time(), reply_partition=inbox, principal=principal, gateway=gateway
        ),
    )


class Requester:
    """Sends events, and matches the replies on one partition of `verdicts` to them."""

    def __init__(
        self, settings: KafkaSettings, producer: AIOKafkaProducer, partitions: int, inbox: int
    ) -> None:
        self.partitions = partitions
        self.prompts = PromptWaiters()
        self._settings = settings
        self._producer = producer
        self.inbox = inbox
        self._replies = Waiters()

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: KafkaSettings) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            producer = await stack.enter_async_context(started(new_producer(settings), settings))
            partitions = await count_partitions(producer, settings.topic(Topic.ACTIONS))
            verdicts = settings.topic(Topic.VERDICTS)
            inbox = TopicPartition(verdicts, random.randrange(await count_partitions(producer, verdicts)))
            consumer = await stack.enter_async_context(
                started(AIOKafkaConsumer(**settings.connection(), enable_auto_commit=False), settings)
            )
            consumer.assign([inbox])
            # The position is fixed before the first send, or a quick reply would fall behind it.
            consumer.seek(inbox, (await consumer.end_offsets([inbox]))[inbox])
            requester = cls(settings, producer, partitions, inbox.partition)
            listener = asyncio.create_task(requester._listen(consumer))
            stack.callback(listener.cancel)
            yield requester

    async def ask(
        self,
        topic: Topic,
        kind: str,
        fields: Json,
        *,
        seconds: float,
        principal: str | None = None,
        partition: int | None = None,
        gateway: Gateway | None = None,
    ) -> Json:
        """Resend one event until its reply comes. `fields` holds an `event_id` and no nulls."""
        encoded = encode(kind, fields, self.inbox, principal, gateway)
        return await self.ask_encoded(topic, encoded, seconds=seconds, partition=partition)

    async def ask_encoded(
        self, topic: Topic, encoded: Encoded, *, seconds: float, partition: int | None
    ) -> Json:
        agent_id, key, value = encoded
        if partition is None:
            partition = partition_of_agent(agent_id, self.partitions)
        pause = FIRST_RESEND_SECONDS
        try:
            with self._replies.expecting(key) as reply:
                async with asyncio.timeout(seconds):
                    while not reply.done():
                        await self._send(topic, partition, utf8(agent_id), value)
                        await asyncio.wait([reply], timeout=pause)
                        pause = min(2 * pause, LONGEST_RESEND_SECONDS)
        except TimeoutError:
            raise NoVerdict(f"no worker answered for partition {partition} in {seconds:.0f} s") from None
        return reply.result()

    async def _send(self, topic: Topic, partition: int, key: bytes, value: bytes) -> None:
        name = self._settings.topic(topic)
        try:
            await self._producer.send_and_wait(name, value, key=key, partition=partition)
        except TopicAuthorizationFailedError:
            raise Refusal("forbidden", f"Kafka does not let this user write {name!r}") from None
        except MessageSizeTooLargeError:
            cause = f"{name!r} cannot take an event of {len(value):,} bytes; Kafka's limit is at most {MESSAGE_SIZE:,}"
            raise Refusal("too_large", cause) from None
        except KafkaError as error:
            logger.warning("sending to %s failed, and will be tried again: %r", name, error)

    async def _listen(self, consumer: AIOKafkaConsumer) -> None:
        while True:
            try:
                fetched = await consumer.getmany(timeout_ms=1000)
            except KafkaError as error:
                logger.warning("reading verdicts failed, and will be tried again: %r", error)
                await asyncio.sleep(1)
                continue
            for messages in fetched.values():
                for message in messages:
                    # The partition is shared, and one client's junk must not deafen the others.
                    with suppress(Refusal, KeyError, TypeError, ValueError):
                        self._deliver(parse_object(message.value or b""))

    def _deliver(self, reply: Json) -> None:
        if reply["kind"] == APPROVAL_ENDED:
            self.prompts.hear(reply)
        else:
            key = to_json([reply["agent_id"], reply["kind"], reply["event_id"], reply["request_digest"]])
            self._replies.wake(key, reply)
