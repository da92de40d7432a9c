"""A server that the proxy starts, and ends."""

import asyncio
import ctypes
import os
import shutil
import signal
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import psutil

from wardstream.errors import WardstreamError
from wardstream.proxies.mcp.streams import CHUNK_SIZE, lines_in
from wardstream.topics.encoding import Json, to_json

# Clients give the proxy itself about two seconds for each step.
STEP_SECONDS = 0.8
_PR_SET_PDEATHSIG = 1


class Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self._process, self._input, self._output = process, process.stdin, process.stdout

    async def send(self, message: Json) -> None:
        self._input.write(to_json(message) + b"\n")
        with suppress(ConnectionError):  # It has ended, which its output shows too.
            await self._input.drain()

    async def lines(self) -> AsyncIterator[bytes]:
        async for line in lines_in(self._read):
            yield line
        await _until(lambda: self._process.returncode is not None)
        status = self._process.returncode
        raise WardstreamError(f"the server has ended{'' if status is None else f' with status {status}'}")

    async def stop(self) -> None:
        """With all that it has started, since a runner such as npx may pass on no signal."""
        family = []
        if self._process.returncode is None:
            with suppress(psutil.Error):
                child = psutil.Process(self._process.pid)
                family = [child, *child.children(recursive=True)]
        self._input.close()
        for end in (psutil.Process.terminate, psutil.Process.kill):
            await _until(lambda: not any(map(_is_alive, family)))
            for process in family:
                with suppress(psutil.Error):
                    end(process)
        await _until(lambda: self._process.returncode is not None)

    async def _read(self) -> bytes:
        """A process that it left behind may keep its output open."""
        while True:
            has_ended = self._process.returncode is not None
            with suppress(TimeoutError):
                async with asyncio.timeout(STEP_SECONDS):
                    return await self._output.read(CHUNK_SIZE)
            if has_ended:
                return b""


@asynccontextmanager
async def started(command: Sequence[str]) -> AsyncIterator[Child]:
    # A server that had the token could speak as the owner.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WARDSTREAM_")}
    try:
        process = await asyncio.create_subprocess_exec(
            # Windows itself would not find `npx.cmd`.
            (sys.platform == "win32" and shutil.which(command[0])) or command[0],
            *command[1:],
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=environment,
            preexec_fn=_dying_with_parent(),
        )
    except OSError as error:
        raise WardstreamError(f"cannot start {command[0]}: {error.strerror}") from None
    child = Child(process)
    try:
        yield child
    finally:
        await child.stop()


def _dying_with_parent() -> Callable[[], object] | None:
    """For a proxy that is killed outright. Elsewhere, the server only sees its input end."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


async def _until(condition: Callable[[], bool]) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(STEP_SECONDS):
            while not condition():  # noqa: ASYNC110  Only a parent is told that a process has ended.
                await asyncio.sleep(0.01)
