"""Classify and decide in this process, joined by a queue."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Self

from wardstream.classifier import Detector
from wardstream.errors import Refusal, WardstreamError, raise_if_refused
from wardstream.home import Home
from wardstream.ledger.log import DecisionLog
from wardstream.streams.classify import Classifier
from wardstream.streams.continuity import check_key
from wardstream.streams.decide.batch import Delivery
from wardstream.streams.decide.examined import Postponed
from wardstream.streams.decide.intake import Arrival, Intake, Unread
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.decide.stage import Decider
from wardstream.streams.pool.processes import Pool
from wardstream.streams.pool.sizes import READ_INLINE, is_larger
from wardstream.streams.queues import next_batch
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event, Gateway, as_id, new_event
from wardstream.topics.footprint import Footprint
from wardstream.topics.names import Topic
from wardstream.topics.requests import DEFAULT_AGENT
from wardstream.topics.waiters import PromptWaiters

logger = logging.getLogger(__name__)

_Caller = asyncio.Future[Json | None]


class EmbeddedPipeline:
    def __init__(
        self, log: DecisionLog, classifier: Classifier, decider: Decider, home: Home, pool: Pool | None
    ) -> None:
        self._home = home
        self.logs: Sequence[DecisionLog] = [log]
        self.prompts = PromptWaiters()
        self._classifier = classifier
        self._decider = decider
        self._pool = pool
        self._queue: asyncio.Queue[Arrival[_Caller] | None] = asyncio.Queue()
        self._intake = Intake[_Caller](self._handle, pool, partial(self._queue.put_nowait, None))

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        log: DecisionLog,
        detector: Detector,
        home: Home,
        *,
        snapshot_every: int,
        footprint: Footprint,
        retention_days_in_file: int | None = None,
        is_service: bool = False,
        cuts: bool = True,
    ) -> AsyncIterator[Self]:
        await open_chains([log])
        decider = Decider(
            log,
            snapshot_every=snapshot_every,
            footprint=footprint,
            notary=Notary(home),
            retention_days_in_file=retention_days_in_file,
        )
        check_key(home, (await decider.settled()).status)
        KeyFile(home).ensure()
        pool = Pool() if is_service else None  # A command has nobody else to hold up.
        classifier = Classifier(detector, cuts=cuts, pool=pool)
        pipeline = cls(log, classifier, decider, home, pool)
        deciding = asyncio.create_task(pipeline._decide_for_ever())
        try:
            yield pipeline
        finally:
            # A command that comes and goes would otherwise write a checkpoint for every verdict.
            await decider.sign_at_stop(even_if_early=is_service)
            deciding.cancel()
            pipeline._intake.close()
            classifier.close()
            if pool:
                pool.close()
            await decider.close()

    async def check_state(self) -> None:
        await self.logs[0].bounds()
        check_key(self._home, (await self._decider.settled()).status)

    async def partition(self, chain: int) -> Partition:
        return await self._decider.settled()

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
        read = partial(
            new_event, topic, kind, fields, sent_at=time.time(), principal=principal, gateway=gateway
        )
        is_large = topic != Topic.CONTROL and is_larger(READ_INLINE, fields)
        item: Event | Unread
        if is_large and topic == Topic.ACTIONS:
            item = Unread(as_id(fields.get("agent_id")) or DEFAULT_AGENT, read)
        else:
            item = await self._classifier.classify(await self._classifier.read(read, is_large=is_large))
        answered: _Caller = asyncio.get_running_loop().create_future()
        self._queue.put_nowait(Arrival(item, {"topic": topic}, answered))
        reply = await answered
        if reply is None:
            raise Refusal(
                "unavailable", "the decision log failed, so there is no verdict; see the service's log"
            )
        return raise_if_refused(reply)

    async def _decide_for_ever(self) -> None:
        """Whatever is waiting shares one commit."""
        while True:
            arrivals = [one for one in await next_batch(self._queue) if one is not None]
            async for answers in self._intake.answers(arrivals):
                for arrival, reply in answers:
                    if not arrival.sender.done():
                        arrival.sender.set_result(reply)
                for notice in await self._decider.take_notices():
                    self.prompts.hear(notice)

    async def _handle(self, deliveries: Sequence[Delivery]) -> Sequence[Json | Postponed | None]:
        try:
            return await self._decider.handle(deliveries, self._pool)
        except Exception as error:
            is_unexpected = not isinstance(error, WardstreamError)
            logger.error("no verdicts for %d requests: %s", len(deliveries), error, exc_info=is_unexpected)
            return [None] * len(deliveries)
