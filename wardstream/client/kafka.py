"""Talking to the workers through the topics, with an agent's rights."""

import asyncio
import uuid
from contextlib import AsyncExitStack

from wardstream.errors import raise_if_refused
from wardstream.topics.encoding import Json
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.kinds import agents_topic
from wardstream.topics.names import Topic, partition_of_approval
from wardstream.topics.requester import Requester
from wardstream.topics.requests import ApprovalQuery, Ping
from wardstream.topics.verdicts import health_of


class KafkaTransport:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._stack = AsyncExitStack()
        self._connecting = asyncio.Lock()
        self._requester: Requester | None = None

    async def ask(self, kind: str, fields: Json, seconds: float) -> Json:
        topic = agents_topic(kind)
        return raise_if_refused(await (await self._connected()).ask(topic, kind, fields, seconds=seconds))

    async def approval(self, approval_id: str, wait: float, seconds: float) -> Json:
        requester = await self._connected()
        partition = partition_of_approval(approval_id, requester.partitions)

        async def ask() -> Json:
            fields = {"event_id": uuid.uuid4().hex, "approval_id": approval_id}
            reply = await requester.ask(
                Topic.ACTIONS, ApprovalQuery.kind, fields, seconds=seconds, partition=partition
            )
            state: Json = raise_if_refused(reply)["approval"]
            return state

        return await requester.prompts.state_within(wait, approval_id, ask)

    async def health(self, seconds: float) -> Json:
        requester = await self._connected()
        pings = (
            requester.ask(
                Topic.MESSAGES,
                Ping.kind,
                {"event_id": uuid.uuid4().hex},
                seconds=seconds,
                partition=partition,
            )
            for partition in range(requester.partitions)
        )
        return health_of([*map(raise_if_refused, await asyncio.gather(*pings))]).model_dump()

    async def aclose(self) -> None:
        self._requester = None
        await self._stack.aclose()

    async def _connected(self) -> Requester:
        async with self._connecting:
            if self._requester is None:
                self._requester = await self._stack.enter_async_context(Requester.open(self._settings))
            return self._requester
