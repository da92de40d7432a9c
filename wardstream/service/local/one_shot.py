"""What a service would answer, from inside a command that holds the home's lock.

A verdict starts no sink: its record stays in the decision log until `serve`, `logs` or `verify` archives it.
"""

import asyncio
import functools
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wardstream.classifier import Detector, Scan, load_detector
from wardstream.client.http import service_token
from wardstream.config import Config
from wardstream.errors import NoVerdict
from wardstream.gateway.tokens import ROLES_THAT_ASK, Grant, Tokens
from wardstream.home import Home
from wardstream.service.adoption import Reader
from wardstream.service.embedded import EmbeddedStages
from wardstream.streams.pipeline import Pipeline, approval_state, ask_every_partition
from wardstream.topics.encoding import Json
from wardstream.topics.fields import is_for_approvers
from wardstream.topics.kinds import agents_topic
from wardstream.topics.names import Topic
from wardstream.topics.requests import ConfirmRequest, Ping
from wardstream.topics.verdicts import health_of

if TYPE_CHECKING:
    from starlette.types import ASGIApp

# Every command folds the records since the last snapshot, so it wants them closer than a service does.
SNAPSHOT_EVERY = 500


@functools.lru_cache(maxsize=1)
def detector_named(model: str) -> Detector:
    return load_detector(model, warn=False)  # An agent reads what these commands print, at every call.


@dataclass(frozen=True)
class _DetectorOnDemand:
    model: str

    @property
    def name(self) -> str:
        return detector_named(self.model).name

    def scan(self, texts: Sequence[str], *, from_tool: bool) -> Sequence[Scan]:
        return detector_named(self.model).scan(texts, from_tool=from_tool)


@asynccontextmanager
async def _running_stages(home: Home, config: Config, reader: Reader | None) -> AsyncIterator[Pipeline]:
    """With no `reader`, the file's policy is not adopted."""
    if config.uses_kafka:
        raise NoVerdict("no service is running: start `wardstream serve`, or set WARDSTREAM_URL")
    if not Tokens(home).grants() or not home.token("agent").exists():
        Tokens(home).write_first_tokens()
    detector = _DetectorOnDemand(config.classifier.model)
    every = min(config.storage.snapshot_every, SNAPSHOT_EVERY)
    async with EmbeddedStages.open(
        home, config, detector, config.footprint(home), snapshot_every=every, is_service=False
    ) as stages:
        if reader is not None:
            await stages.policy_file(reader).adopt_if_changed(config)
        yield stages.pipeline


class OneShot:
    """It opens and imports only what a request needs, so a gate pays for no model, ClickHouse or FastAPI."""

    def __init__(self, home: Home, config: Config) -> None:
        self._home, self._config = home, config
        self._open = AsyncExitStack()
        self._pipeline: Pipeline | None = None
        self._gateway: ASGIApp | None = None

    async def ask(self, kind: str, fields: Json, seconds: float) -> Json:
        """A confirm is a relay whatever the token, but for the one answer that only an approver can give."""
        pipeline, grant = await self._as_agent()
        grant.require(*ROLES_THAT_ASK.get(kind, ("agent",)))
        if grant.agent_id is not None:
            fields = fields | {"agent_id": grant.agent_within(fields.get("agent_id"))}
        if (topic := agents_topic(kind)) == Topic.MESSAGES:
            # A model that cannot load is an error, not a failed scan that marks the session.
            detector_named(self._config.classifier.model)
        if kind == ConfirmRequest.kind and grant.role != "agent" and is_for_approvers(fields.get("decision")):
            topic = Topic.CONTROL
        try:
            async with asyncio.timeout(seconds):
                return await pipeline.ask(topic, kind, fields, principal=grant.name)
        except TimeoutError:
            raise NoVerdict(f"no verdict in {seconds:g} s") from None

    async def approval(self, approval_id: str, wait: float, seconds: float) -> Json:
        pipeline, grant = await self._as_agent()
        return await approval_state(pipeline, approval_id, grant.agents)

    async def health(self, seconds: float) -> Json:
        pipeline, _ = await self._as_agent()
        return health_of(await ask_every_partition(pipeline, Topic.MESSAGES, Ping.kind, {})).model_dump()

    async def call(self, method: str, path: str, fields: Json | None = None, *, seconds: float) -> Json:
        from wardstream.service.local.asgi import call_app, gateway_over

        if self._gateway is None:
            self._gateway = gateway_over(await self._stages(Reader.OPERATOR), self._home, self._config)
        return await call_app(self._gateway, service_token(None, "admin"), method, path, fields)

    async def pages(self, method: str, path: str, fields: Json | None = None) -> AsyncGenerator[list[Json]]:
        from wardstream.service.local.trail_pages import trail_pages

        await self.aclose()  # The stream opens the log itself, and it takes one writer.
        stages = functools.partial(_running_stages, self._home, self._config)
        async with aclosing(trail_pages(self._home, self._config, path, fields, stages)) as pages:
            async for page in pages:
                yield page

    async def aclose(self) -> None:
        self._pipeline = self._gateway = None
        await self._open.aclose()

    async def _stages(self, reader: Reader) -> Pipeline:
        if self._pipeline is None:
            stages = _running_stages(self._home, self._config, reader)
            self._pipeline = await self._open.enter_async_context(stages)
        return self._pipeline

    async def _as_agent(self) -> tuple[Pipeline, Grant]:
        return await self._stages(Reader.AGENT), self._agents_grant

    @functools.cached_property
    def _agents_grant(self) -> Grant:
        """The token names the principal and may fix the agent_id, as it does with a service."""
        return Tokens(self._home).authenticate(service_token(None, "agent"))
