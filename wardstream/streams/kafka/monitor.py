"""A worker's `/health` and `/metrics`. It asks the broker how far behind each lane is, and not the consumer."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from wardstream.errors import WardstreamError
from wardstream.listening.server import Server, listen
from wardstream.streams import metrics
from wardstream.streams.kafka.lanes import Lane
from wardstream.streams.kafka.reader import RangeReader
from wardstream.topics.limits import MONITOR_CONNECTIONS, SCAN_SECONDS_A_MIB

LOOK_EVERY_SECONDS = 3.0
STALLED_SECONDS = 30.0

Lanes = Mapping[tuple[str, int], Lane]
"""By role and partition."""


class _Wait(NamedTuple):
    """Work that a lane has not done. Any progress makes it another one."""

    what: str
    progress: tuple[int, ...]
    patience: float


class Monitor:
    def __init__(
        self,
        reader: RangeReader,
        current_lanes: Callable[[], Lanes],
        roles_not_joined: Callable[[], Sequence[str]],
    ) -> None:
        self._roles_not_joined = roles_not_joined
        self._reader = reader
        self._current_lanes = current_lanes
        self._looked_at: float | None = None
        self._waiting_since: dict[_Wait, float] = {}

    def faults(self) -> list[str]:
        now = time.monotonic()
        if self._looked_at is None or now - self._looked_at > STALLED_SECONDS:
            return ["Kafka has not answered"]
        faults = [f"{role} has not joined its group" for role in self._roles_not_joined()]
        for wait, since in self._waiting_since.items():
            if self._looked_at - since > wait.patience:
                faults.append(f"{wait.what} for {now - since:.0f} s")
        for (role, partition), lane in self._current_lanes().items():
            if (failing := now - (lane.failing_since or now)) > STALLED_SECONDS:
                faults.append(f"{role} has been failing on its topics[{partition}] for {failing:.0f} s")
        return faults

    async def look(self) -> None:
        lanes, now = self._current_lanes(), time.monotonic()
        waits: list[_Wait] = []
        lags = dict.fromkeys(lanes, 0)
        for (role, partition), lane in lanes.items():
            patience = STALLED_SECONDS
            if lane.has_running_jobs:  # A scan, which may rightly be long, and may hold back what follows it.
                patience += SCAN_SECONDS_A_MIB
                waits.append(
                    _Wait(f"{role} has finished nothing of [{partition}]", (lane.jobs_ended,), patience)
                )
            if not lane.places:
                waits.append(_Wait(f"{role} has not opened its topics[{partition}]", (), patience))
            for topic, offset in lane.places.items():
                if (lag := (await self._reader.bounds(topic, partition))[1] - offset) > 0:
                    what = f"{role} has taken nothing from {topic}[{partition}]"
                    waits.append(_Wait(what, (offset, lane.jobs_ended), patience))
                    lags[role, partition] += lag
        self._waiting_since = {wait: self._waiting_since.get(wait, now) for wait in waits}
        self._looked_at = time.monotonic()
        metrics.LAG.clear()
        for key, lag in lags.items():
            metrics.LAG.labels(*key).set(lag)

    @asynccontextmanager
    async def serving(self, host: str, port: int) -> AsyncIterator[None]:
        app = Starlette(routes=[Route("/health", self._health), Route("/metrics", self._metrics)])
        with listen(host, port) as listener:
            server = Server(app, MONITOR_CONNECTIONS)
            answering = asyncio.create_task(server.answer_on(listener))
            looking = asyncio.create_task(self._look_for_ever())
            try:
                yield
            finally:
                looking.cancel()
                server.should_exit = True
                await answering

    async def _look_for_ever(self) -> None:
        while True:
            with suppress(WardstreamError):
                await self.look()
            await asyncio.sleep(LOOK_EVERY_SECONDS)

    async def _health(self, _: Request) -> Response:
        faults = self.faults()
        body = {"status": "stalled" if faults else "ok", "faults": faults}
        return JSONResponse(body, 503 if faults else 200)

    async def _metrics(self, _: Request) -> Response:
        metrics.UP.labels("worker").set(not self.faults())
        lanes = self._current_lanes().values()
        metrics.show_chains(status for lane in lanes if (status := lane.chain_status()))
        return Response(generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
