"""A worker's `/health` and `/metrics`. It asks the broker how far behind each lane is, and not the consumer."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from wardstream.errors import WardstreamError
from wardstream.streams import metrics
from wardstream.streams.kafka.lanes import Lane
from wardstream.streams.kafka.reader import RangeReader
from wardstream.streams.kafka.stages import DecideStage
from wardstream.topics.names import Topic

LOOK_EVERY_SECONDS = 3.0
STALLED_SECONDS = 30.0

Lanes = Mapping[tuple[str, int], Lane]
"""By role and partition."""


class Monitor:
    def __init__(self, reader: RangeReader, current_lanes: Callable[[], Lanes]) -> None:
        self._reader = reader
        self._current_lanes = current_lanes
        self._looked_at: float | None = None
        self._waiting: dict[tuple[str, int, Topic | None, int], float] = {}
        """Since when a lane has had input waiting at an offset. One that has not opened yet has no topic."""

    def faults(self) -> list[str]:
        now = time.monotonic()
        if self._looked_at is None or now - self._looked_at > STALLED_SECONDS:
            return ["Kafka has not answered"]
        return [
            f"{role} has taken nothing from {topic or 'its topics'}[{partition}] for {now - since:.0f} s"
            for (role, partition, topic, _), since in self._waiting.items()
            if self._looked_at - since > STALLED_SECONDS
        ]

    async def look(self) -> None:
        lanes, now = self._current_lanes(), time.monotonic()
        waiting: list[tuple[str, int, Topic | None, int]] = []
        lags = dict.fromkeys(lanes, 0)
        for key, lane in lanes.items():
            waiting += [(*key, None, 0)] * (not lane.places)
            for topic, offset in lane.places.items():
                if (lag := (await self._reader.bounds(topic, key[1]))[1] - offset) > 0:
                    waiting.append((*key, topic, offset))
                    lags[key] += lag
        self._waiting, self._looked_at = (
            {place: self._waiting.get(place, now) for place in waiting},
            time.monotonic(),
        )
        metrics.LAG.clear()
        for key, lag in lags.items():
            metrics.LAG.labels(*key).set(lag)

    @asynccontextmanager
    async def serving(self, host: str, port: int) -> AsyncIterator[None]:
        app = web.Application()
        app.add_routes([web.get("/health", self._health), web.get("/metrics", self._metrics)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        looking = asyncio.create_task(self._look_for_ever())
        try:
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError as error:
                raise WardstreamError(f"cannot listen on {host}:{port}: {error.strerror}") from None
            yield
        finally:
            looking.cancel()
            await runner.cleanup()

    async def _look_for_ever(self) -> None:
        while True:
            with suppress(WardstreamError):
                await self.look()
            await asyncio.sleep(LOOK_EVERY_SECONDS)

    async def _health(self, _: web.Request) -> web.Response:
        faults = self.faults()
        body = {"status": "stalled" if faults else "ok", "faults": faults}
        return web.json_response(body, status=503 if faults else 200)

    async def _metrics(self, _: web.Request) -> web.Response:
        metrics.UP.labels("worker").set(not self.faults())
        stages = (lane.stage for lane in self._current_lanes().values())
        metrics.show_chains(
            status
            for stage in stages
            if isinstance(stage, DecideStage) and (status := stage.decider.chain_status())
        )
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
