"""Reading a request's body. Not left to FastAPI, which refuses lone surrogates and reads a body of any size."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request

from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, has_more_values, parse_bounded, parse_object

LIGHT_VALUES = 2000
LIGHT_SIZE = 2 * limits.MIB
LONGEST_REST_SECONDS = 0.5


class _Bodies:
    """A body of many values takes 30 times its size once parsed, and holds the event loop meanwhile.

    So one such is in use at a time, while the others wait as bytes, and each leaves the loop a rest.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._rested_at = 0.0

    @asynccontextmanager
    async def parsed(self, request: Request, largest: int = limits.EVENT_SIZE) -> AsyncIterator[Json]:
        body = await _read(request, largest)
        if len(body) <= LIGHT_SIZE and not has_more_values(body, LIGHT_VALUES):
            yield parse_object(body)
            return
        async with self._turn:
            await asyncio.sleep(self._rested_at - time.monotonic())
            began = time.thread_time()
            try:
                yield parse_bounded(body)
            finally:
                self._rested_at = time.monotonic() + min(time.thread_time() - began, LONGEST_REST_SECONDS)


# One for the process, like the memory and the event loop that it spares.
parsed_body = _Bodies().parsed


async def _read(request: Request, largest: int) -> bytes:
    announced = int(request.headers.get("content-length", 0))
    body = bytearray()
    if announced <= largest:
        async for chunk in request.stream():
            body += chunk
            if len(body) > largest:
                break
    if max(announced, len(body)) > largest:
        raise Refusal("too_large", f"the body is over the limit of {largest:,} bytes")
    return bytes(body)
