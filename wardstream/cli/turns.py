"""Sharing a home between commands: its service answers if one runs, and otherwise each takes a turn."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wardstream.client.asynchronous import Transport
from wardstream.client.http import service_url
from wardstream.errors import NoVerdict
from wardstream.home import Home
from wardstream.locks import HomeBusy, holding_data, is_served
from wardstream.topics.encoding import Json
from wardstream.topics.requests import ClassifyRequest

if TYPE_CHECKING:
    from wardstream.cli.one_shot import OneShot
    from wardstream.config import Config

TURN_SECONDS = 120
POLL_SECONDS = 0.05


def require_listener() -> None:
    url = service_url()
    parts = urlsplit(url)
    try:
        socket.create_connection(
            (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)), 5
        ).close()
    except OSError as error:
        raise NoVerdict(f"cannot reach the service at {url}: {error.strerror or error}") from None


async def take_turn(home: Home, seconds: float) -> ExitStack | None:
    """The home's lock, which closing gives back; or None once the home's service is listening."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            # A `serve` that waits for the home counts as serving, so no later command overtakes it.
            if not is_served(home):
                turn = ExitStack()
                turn.enter_context(holding_data(home, 0))
                return turn
            if not home.service_url.exists():
                raise HomeBusy("`wardstream serve` is still starting")
            require_listener()
            return None
        except (HomeBusy, NoVerdict) as error:
            if time.monotonic() >= deadline:
                raise NoVerdict(f"no turn in {seconds:g} s: {error}") from None
        await asyncio.sleep(POLL_SECONDS)


class HomeTransport:
    """Chooses anew for each call, since a service may start or stop between two of them.

    Calls that follow each other share a turn for `hold_seconds`, which is only for a caller that never pauses.
    """

    def __init__(
        self,
        home: Home,
        read_config: Callable[[], "Config"],
        service: Transport,
        *,
        turn_seconds: float,
        hold_seconds: float,
    ) -> None:
        self._home, self._read_config, self._service = home, read_config, service
        self._turn_seconds, self._hold_seconds = turn_seconds, hold_seconds
        self._one_at_a_time = asyncio.Lock()
        self._turn = AsyncExitStack()
        self._turn_ends = self._served_until = 0.0
        self._stages: OneShot | None = None

    async def ask(self, kind: str, fields: Json, seconds: float) -> Json:
        scans = kind == ClassifyRequest.kind
        return await self._call(lambda route: route.ask(kind, fields, seconds), needs_model=scans)

    async def approval(self, approval_id: str, wait: float, seconds: float) -> Json:
        # An approver needs the home too, so nobody waits inside a turn; the client asks again.
        await asyncio.sleep(min(wait, 1))
        return await self._call(lambda route: route.approval(approval_id, 0, seconds), needs_model=False)

    async def health(self, seconds: float) -> Json:
        return await self._call(lambda route: route.health(seconds), needs_model=True)

    async def aclose(self) -> None:
        await self._end_turn()
        await self._service.aclose()

    async def _call(self, work: Callable[[Transport], Awaitable[Json]], *, needs_model: bool) -> Json:
        # Seeing that a service holds the home takes a fifth of a second, which a long file cannot pay for each line.
        if time.monotonic() < self._served_until:
            return await work(self._service)
        async with self._one_at_a_time:
            try:
                if stages := self._stages or await self._begin_turn(needs_model):
                    return await work(stages)
            finally:
                if self._stages is None or time.monotonic() >= self._turn_ends:
                    await self._end_turn()
        self._served_until = time.monotonic() + self._hold_seconds
        return await work(self._service)

    async def _begin_turn(self, needs_model: bool) -> "OneShot | None":
        if self._hold_seconds and self._turn_ends:
            # Long enough for whoever is waiting to notice that the home is free.
            self._turn_ends = 0
            await asyncio.sleep(3 * POLL_SECONDS)
        if not is_served(self._home):
            # The slow part of starting needs no lock, so it keeps nobody waiting.
            from wardstream.cli.one_shot import detector_named

            if needs_model:
                await asyncio.to_thread(detector_named, self._read_config().classifier.model)
        if turn := await take_turn(self._home, self._turn_seconds):
            self._turn.enter_context(turn)
            from wardstream.cli.one_shot import OneShot

            self._stages = await self._turn.enter_async_context(OneShot.open(self._home, self._read_config()))
            self._turn_ends = time.monotonic() + self._hold_seconds
        return self._stages

    async def _end_turn(self) -> None:
        self._stages = None
        await self._turn.aclose()
