"""The process of a service that runs until it is told to stop."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable, Callable

import uvloop


def run_until_signalled(service: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    async def run() -> None:
        stop = asyncio.Event()
        for signalled in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signalled, stop.set)
        await service(stop)

    # A batch's objects die by themselves, and the state holds no cycles: frequent collections find nothing.
    gc.set_threshold(10_000)
    # A write to the log hands the interpreter's lock back and forth, and by default waits 5 ms for it each time.
    sys.setswitchinterval(0.001)
    uvloop.run(run())
