"""Classify and decide in this process, joined by a queue."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Self

from wardstream.classifier import Detector
from wardstream.errors import Refusal, WardstreamError, raise_if_refused
from wardstream.home import Home
from wardstream.ledger.log import DecisionLog
from wardstream.streams.classify import Classifier
from wardstream.streams.continuity import check_key
from wardstream.streams.decide.batch import Delivery
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.decide.stage import Decider
from wardstream.streams.queues import next_batch
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.topics.encoding import Json
from wardstream.topics.events import Gateway, new_event
from wardstream.topics.footprint import Footprint
from wardstream.topics.names import Topic
from wardstream.topics.waiters import PromptWaiters

logger = logging.getLogger(__name__)


class EmbeddedPipeline:
    def __init__(self, log: DecisionLog, classifier: Classifier, decider: Decider, home: Home) -> None:
        self._home = home
        self.logs: Sequence[DecisionLog] = [log]
        self.prompts = PromptWaiters()
        self._classifier = classifier
        self._decider = decider
        self._queue: asyncio.Queue[tuple[Delivery, asyncio.Future[Json | None]]] = asyncio.Queue()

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
        classifier = Classifier(detector, cuts=cuts)
        pipeline = cls(log, classifier, decider, home)
        deciding = asyncio.create_task(pipeline._decide_for_ever())
        try:
            yield pipeline
        finally:
            # A command that comes and goes would otherwise write a checkpoint for every verdict.
            await decider.sign_at_stop(even_if_early=is_service)
            deciding.cancel()
            classifier.close()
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
        event = await self._classifier.classify(
            new_event(topic, kind, fields, sent_at=time.time(), principal=principal, gateway=gateway)
        )
        answered: asyncio.Future[Json | None] = asyncio.get_running_loop().create_future()
        self._queue.put_nowait((Delivery(event, {"topic": topic}), answered))
        reply = await answered
        if reply is None:
            raise Refusal(
                "unavailable", "the decision log failed, so there is no verdict; see the service's log"
            )
        return raise_if_refused(reply)

    async def _decide_for_ever(self) -> None:
        """Whatever is waiting shares one commit."""
        while True:
            waiting = await next_batch(self._queue)
            replies: Sequence[Json | None] = [None] * len(waiting)
            try:
                replies = await self._decider.handle([delivery for delivery, _ in waiting])
            except Exception as error:
                logger.error(
                    "no verdicts for %d requests: %s",
                    len(waiting),
                    error,
                    exc_info=not isinstance(error, WardstreamError),
                )
            for (_, answered), reply in zip(waiting, replies, strict=True):
                if not answered.done():
                    answered.set_result(reply)
            for notice in await self._decider.take_notices():
                self.prompts.hear(notice)
