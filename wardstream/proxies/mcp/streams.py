"""Lines of bytes, and this process's own standard streams, whether they are pipes, sockets or files."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from wardstream.proxies.mcp.messages import MESSAGE_SIZE

Result = TypeVar("Result")

CHUNK_SIZE = 1 << 16


async def lines_in(read: Callable[[], Awaitable[bytes]]) -> AsyncIterator[bytes]:
    """One that is over the limit loses its middle, and is still over the limit."""
    line = bytearray()
    while chunk := await read():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line += end
            if line.strip():
                yield bytes(line)
            line.clear()
        line += rest
        del line[MESSAGE_SIZE:-CHUNK_SIZE]
    if line.strip():
        yield bytes(line)


def in_background(work: Callable[[], Result]) -> "asyncio.Future[Result]":
    """As `to_thread`, but the process can end while the work is still blocked."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    outcome.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)


class StandardStreams:
    def __init__(self) -> None:
        self._writing: asyncio.Future[None] | None = None
        self._in_turn = asyncio.Lock()

    def lines(self) -> AsyncIterator[bytes]:
        return lines_in(lambda: in_background(_read))

    async def send(self, line: bytes) -> None:
        async with self._in_turn:
            if self._writing is not None:  # Its sender may have been cancelled half-way.
                await asyncio.shield(self._writing)
            self._writing = in_background(lambda: _write(line + b"\n"))
            await asyncio.shield(self._writing)


def _read() -> bytes:
    with suppress(ConnectionError):
        return os.read(0, CHUNK_SIZE)
    return b""


def _write(data: bytes) -> None:
    left = memoryview(data)
    with suppress(ConnectionError):  # The client has left, which the end of its input shows too.
        while left:
            left = left[os.write(1, left) :]
