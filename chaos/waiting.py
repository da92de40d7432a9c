"""Waiting for something to become true, with patience enough for a busy machine."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

PATIENCE_SECONDS = 150


class NeverHappened(Exception):
    """A fault did not strike, or the deployment did not get over it."""


async def until(what: str, condition: Callable[[], Any]) -> Any:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                result = condition()
                if result := await result if inspect.isawaitable(result) else result:
                    return result
                await asyncio.sleep(0.1)
    except TimeoutError:
        raise NeverHappened(f"waited {PATIENCE_SECONDS} s for {what}") from None
