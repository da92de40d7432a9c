"""Replies to clients, on `verdicts`."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from wardstream.topics.encoding import Json, to_json_unchecked
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic
from wardstream.topics.requester import count_partitions, new_producer, started

logger = logging.getLogger(__name__)


@dataclass
class Replies:
    """Sends without waiting: the record is durable already, and a client that hears nothing asks again."""

    producer: AIOKafkaProducer
    topic: str
    partitions: int

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: KafkaSettings) -> AsyncIterator[Self]:
        # A producer of its own, so that the next batch's records do not queue behind these replies.
        async with started(new_producer(settings, acks=1), settings) as producer:
            verdicts = settings.topic(Topic.VERDICTS)
            yield cls(producer, verdicts, await count_partitions(producer, verdicts))

    async def send(self, reply: Json, partition: int) -> None:
        try:
            sending = await self.producer.send(self.topic, to_json_unchecked(reply), partition=partition)
            sending.add_done_callback(_log_failure)
        except KafkaError as error:
            logger.warning("a reply was not sent: %r", error)

    async def send_to_all(self, notice: Json) -> None:
        """Whoever waits need not be who asked: it may be another gateway, or an agent that has restarted."""
        for partition in range(self.partitions):
            await self.send(notice, partition)


def _log_failure(sending: asyncio.Future[Any]) -> None:
    if not sending.cancelled() and sending.exception() is not None:
        logger.warning("a reply was not sent: %r", sending.exception())
