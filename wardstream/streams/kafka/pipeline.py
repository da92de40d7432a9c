"""The workers, as a gateway sees them."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Self

from wardstream.errors import raise_if_refused
from wardstream.ledger.log import DecisionLog
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import logs_of
from wardstream.streams.partition import Partition
from wardstream.streams.recovery import Follower
from wardstream.topics.encoding import Json
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.limits import scan_allowance
from wardstream.topics.names import Topic
from wardstream.topics.requester import Requester
from wardstream.topics.requests import parse_request

PATIENCE_SECONDS = 20.0


class KafkaPipeline:
    def __init__(self, logs: Sequence[DecisionLog], requester: Requester) -> None:
        self.logs = logs
        self._requester = requester
        self._followers = [Follower(log) for log in logs]

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: KafkaSettings) -> AsyncIterator[Self]:
        async with Cluster.open(settings) as cluster, Requester.open(settings) as requester:
            yield cls(logs_of(cluster), requester)

    async def partition(self, chain: int) -> Partition:
        return await self._followers[chain].current()

    async def ask(
        self,
        topic: Topic,
        kind: str,
        fields: Json,
        *,
        principal: str | None = None,
        partition: int | None = None,
    ) -> Json:
        parse_request(kind, fields)
        seconds = PATIENCE_SECONDS + scan_allowance(fields.get("text", ""))
        return raise_if_refused(
            await self._requester.ask(
                topic, kind, fields, seconds=seconds, principal=principal, partition=partition
            )
        )
