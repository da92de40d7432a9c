"""Who answers a request to a home. This imports the stages only once it has found that no service runs."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from wardstream.client.asynchronous import OperatorTransport, Transport
from wardstream.home import Home
from wardstream.locks import is_served
from wardstream.service.local.home_lock import POLL_SECONDS, TURN_SECONDS, take_turn
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import agents_topic
from wardstream.topics.names import Topic

if TYPE_CHECKING:
    from wardstream.config import Config


class LocalTransport:
    """Chooses anew for each request, since a service may start or stop between two of them.

    Requests that follow each other share a turn for `hold_seconds`, which is only for a caller that never pauses.
    """

    def __init__(
        self,
        home: Home,
        read_config: Callable[[], "Config"],
        service: OperatorTransport,
        *,
        turn_seconds: float | None = None,
        hold_seconds: float = 0,
    ) -> None:
        self._home, self._read_config, self._service = home, read_config, service
        self._turn_seconds, self._hold_seconds = turn_seconds or TURN_SECONDS, hold_seconds
        self._one_at_a_time = asyncio.Lock()
        self._turn = AsyncExitStack()
        self._turn_ends = self._served_until = 0.0
        self._one_shot: OperatorTransport | None = None

    async def for_agent(self) -> Transport:
        """Itself; or on Kafka with no gateway the topics, which an agent reaches with no turn."""
        if not self._is_on_kafka_without_gateway():
            return self
        from wardstream.service.local.on_kafka import agent_transport

        return await agent_transport(self._home, self._read_config().kafka)

    async def ask(self, kind: str, fields: Json, seconds: float) -> Json:
        async with self._answerer(needs_model=agents_topic(kind) == Topic.MESSAGES) as answerer:
            return await answerer.ask(kind, fields, seconds)

    async def approval(self, approval_id: str, wait: float, seconds: float) -> Json:
        # An approver needs the home too, so nobody waits inside a turn; the client asks again.
        await asyncio.sleep(min(wait, 1))
        async with self._answerer() as answerer:
            return await answerer.approval(approval_id, 0, seconds)

    async def health(self, seconds: float) -> Json:
        async with self._answerer(needs_model=True) as answerer:
            return await answerer.health(seconds)

    async def call(self, method: str, path: str, fields: Json | None = None, *, seconds: float) -> Json:
        if (method, path) == ("POST", "/v1/policy") and fields and self._is_on_kafka_without_gateway():
            from wardstream.service.local.on_kafka import publish

            return await publish(self._home, self._read_config().kafka, fields)
        async with self._answerer() as answerer:
            return await answerer.call(method, path, fields, seconds=seconds)

    async def pages(self, method: str, path: str, fields: Json | None = None) -> AsyncGenerator[list[Json]]:
        async with self._answerer() as answerer, aclosing(answerer.pages(method, path, fields)) as pages:
            async for page in pages:
                yield page

    async def aclose(self) -> None:
        await self._end_turn()
        await self._service.aclose()

    def _is_on_kafka_without_gateway(self) -> bool:
        return not is_served(self._home) and self._read_config().uses_kafka

    @asynccontextmanager
    async def _answerer(self, *, needs_model: bool = False) -> AsyncIterator[OperatorTransport]:
        # Seeing that a service holds the home takes a tenth of a second, which a long file cannot pay for each line.
        if time.monotonic() >= self._served_until:
            async with self._one_at_a_time:
                try:
                    if one_shot := self._one_shot or await self._begin_turn(needs_model):
                        yield one_shot
                        return
                finally:
                    # From the first answer on, since opening a long log could use up the whole of it.
                    self._turn_ends = self._turn_ends or time.monotonic() + self._hold_seconds
                    if self._one_shot is None or time.monotonic() >= self._turn_ends:
                        await self._end_turn()
            self._served_until = time.monotonic() + self._hold_seconds
        yield self._service

    async def _begin_turn(self, needs_model: bool) -> OperatorTransport | None:
        if self._hold_seconds and self._turn_ends:
            # Long enough for whoever is waiting to notice that the home is free.
            await asyncio.sleep(3 * POLL_SECONDS)
        self._turn_ends = 0
        if turn := await take_turn(self._home, self._turn_seconds, partial(self._warm_up, needs_model)):
            self._turn.enter_context(turn)
            from wardstream.service.local.one_shot import OneShot

            self._one_shot = OneShot(self._home, self._read_config())
            self._turn.push_async_callback(self._one_shot.aclose)
        return self._one_shot

    async def _warm_up(self, needs_model: bool) -> None:
        from wardstream.service.local.one_shot import detector_named

        if needs_model:
            await asyncio.to_thread(detector_named, self._read_config().classifier.model)

    async def _end_turn(self) -> None:
        self._one_shot = None
        await self._turn.aclose()
