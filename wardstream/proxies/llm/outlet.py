"""Writing a reply that may stall while a call is held, without the client or a load balancer giving up."""

import asyncio
from contextlib import suppress
from typing import Self

from aiohttp import web

QUIET_SECONDS = 2.0


class Outlet:
    """Sends `filler` whenever nothing else has gone out for a while. The first write sends the headers."""

    def __init__(self, request: web.Request, response: web.StreamResponse, filler: bytes) -> None:
        self._request, self._response, self._filler = request, response, filler
        self._has_written = False

    async def __aenter__(self) -> Self:
        self._filling = asyncio.create_task(self._fill())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._filling.cancel()

    async def write(self, data: bytes) -> None:
        self._has_written = True
        await self._response.prepare(self._request)
        await self._response.write(data)

    async def _fill(self) -> None:
        with suppress(ConnectionError):
            while True:
                self._has_written = False
                await asyncio.sleep(QUIET_SECONDS)
                if not self._has_written:
                    await self.write(self._filler)
