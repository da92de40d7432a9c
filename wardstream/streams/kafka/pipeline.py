"""The workers, as a gateway sees them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from typing import Self

from wardstream.errors import raise_if_refused
from wardstream.home import Home
from wardstream.ledger.log import DecisionLog, Entry
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.recovery import Follower
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.layout import HISTORY_TOPICS, Layout
from wardstream.streams.kafka.log import KafkaLog, checked_log_id, logs_of
from wardstream.streams.kafka.outgoing import Encoder
from wardstream.streams.pool.processes import Pool
from wardstream.topics.encoding import Json
from wardstream.topics.events import Gateway
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.limits import scan_allowance
from wardstream.topics.names import Topic
from wardstream.topics.requester import Requester

PATIENCE_SECONDS = 20.0
RECORDS_A_SLICE = 4
_TOPICS = (Topic.MESSAGES, Topic.ACTIONS, Topic.CONTROL, Topic.VERDICTS, *HISTORY_TOPICS)


class _SlicedLog(KafkaLog):
    """A listing folds all that is new in the log, and a whole fetch at once would hold up the gateway's verdicts."""

    async def read(self, start: int, end: int) -> AsyncIterator[Sequence[Entry]]:
        async for entries in super().read(start, end):
            for first in range(0, len(entries), RECORDS_A_SLICE):
                yield entries[first : first + RECORDS_A_SLICE]
                await asyncio.sleep(0)


class KafkaPipeline:
    def __init__(
        self, cluster: Cluster, layout: Layout, requester: Requester, log_id: str, pool: Pool
    ) -> None:
        self.logs: Sequence[DecisionLog] = logs_of(cluster)
        self.log_id = log_id
        self.cluster = cluster
        self.prompts = requester.prompts
        self._layout = layout
        self._requester = requester
        self._encoder = Encoder(pool, requester.inbox)
        self._followers = [Follower(_SlicedLog(cluster, log.chain)) for log in self.logs]

    @classmethod
    @asynccontextmanager
    async def open(
        cls, settings: KafkaSettings, home: Home, archive: ClickHouseSettings | None = None
    ) -> AsyncIterator[Self]:
        async with Cluster.open(settings) as cluster:
            log_id = await checked_log_id(cluster, home, archive)
            await (layout := Layout(cluster, _TOPICS)).check()
            async with Requester.open(settings) as requester:
                with closing(Pool()) as pool:
                    yield cls(cluster, layout, requester, log_id, pool)

    async def check_state(self) -> None:
        await self._layout.check()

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
        gateway: Gateway | None = None,
    ) -> Json:
        encoded = await self._encoder.encode(topic, kind, fields, principal, gateway)
        seconds = PATIENCE_SECONDS + scan_allowance(fields.get("text", ""))
        return raise_if_refused(
            await self._requester.ask_encoded(topic, encoded, seconds=seconds, partition=partition)
        )
