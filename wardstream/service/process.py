"""The process of a service that runs until it is told to stop."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable

import uvloop

logger = logging.getLogger(__name__)


def run_until_signalled(
    service: Callable[[asyncio.Event], Awaitable[None]], *, stop_within: float | None = None
) -> None:
    """`stop_within` is the seconds from a signal until the process ends as if it were killed."""

    def on_signal(stop: asyncio.Event) -> None:
        stop.set()
        if stop_within is not None:
            # On a thread, since what will not stop may be the loop, or another thread that the exit waits for.
            deadline = threading.Timer(stop_within, _give_up, [stop_within])
            deadline.daemon = True
            deadline.start()

    async def run() -> None:
        stop = asyncio.Event()
        for signalled in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signalled, on_signal, stop)
        await service(stop)

    # A batch's objects die by themselves, and the state holds no cycles: frequent collections find nothing.
    gc.set_threshold(10_000)
    # A write to the log hands the interpreter's lock back and forth, and by default waits 5 ms for it each time.
    sys.setswitchinterval(0.001)
    uvloop.run(run())


def _give_up(seconds: float) -> None:
    logger.error("still not stopped after %g s, so the process ends now", seconds)
    os._exit(1)
