"""The embedded stages, run inside a command that holds the home's lock.

There is no sink: the records stay in the decision log until `serve`, `logs` or `verify` archives them.
"""

import asyncio
import functools
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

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
from wardstream.topics.names import Topic
from wardstream.topics.requests import ClassifyRequest, Ping
from wardstream.topics.verdicts import health_of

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
async def running_stages(
    home: Home, config: Config, reader: Reader = Reader.OPERATOR
) -> AsyncIterator[Pipeline]:
    if config.uses_kafka:
        raise NoVerdict("no service is running: start `wardstream serve`, or set WARDSTREAM_URL")
    if not Tokens(home).grants() or not home.token("agent").exists():
        Tokens(home).write_first_tokens()
    detector = _DetectorOnDemand(config.classifier.model)
    every = min(config.storage.snapshot_every, SNAPSHOT_EVERY)
    async with EmbeddedStages.open(
        home, config, detector, config.footprint(home), snapshot_every=every, is_service=False
    ) as stages:
        await stages.policy_file(reader).adopt_if_changed(config)
        yield stages.pipeline


@dataclass(frozen=True)
class OneShot:
    """An agent's transport. It never writes to `control`, so a confirm is a relay whatever the token."""

    pipeline: Pipeline
    grant: Grant
    model: str

    @classmethod
    @asynccontextmanager
    async def open(cls, home: Home, config: Config) -> AsyncIterator[Self]:
        async with running_stages(home, config, Reader.AGENT) as pipeline:
            # The token names the principal and may fix the agent_id, as it does with a service.
            grant = Tokens(home).authenticate(service_token(None, "agent"))
            yield cls(pipeline, grant, config.classifier.model)

    async def ask(self, kind: str, fields: Json, seconds: float) -> Json:
        self.grant.require(*ROLES_THAT_ASK.get(kind, ("agent",)))
        if self.grant.agent_id is not None:
            fields = fields | {"agent_id": self.grant.agent_within(fields.get("agent_id"))}
        topic = Topic.ACTIONS
        if kind == ClassifyRequest.kind:
            # A model that cannot load is an error, not a failed scan that marks the session.
            detector_named(self.model)
            topic = Topic.MESSAGES
        try:
            async with asyncio.timeout(seconds):
                return await self.pipeline.ask(topic, kind, fields, principal=self.grant.name)
        except TimeoutError:
            raise NoVerdict(f"no verdict in {seconds:g} s") from None

    async def approval(self, approval_id: str, wait: float, seconds: float) -> Json:
        return await approval_state(self.pipeline, approval_id, self.grant.agent_id)

    async def health(self, seconds: float) -> Json:
        return health_of(await ask_every_partition(self.pipeline, Topic.MESSAGES, Ping.kind, {})).model_dump()

    async def aclose(self) -> None:
        """Whoever opened the stages closes them."""
