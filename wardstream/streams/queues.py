"""Batching with no idle delay."""

import asyncio
from contextlib import suppress
from typing import TypeVar

BATCH_SIZE = 256
TICK_SECONDS = 0.5

Item = TypeVar("Item")


async def next_batch(queue: asyncio.Queue[Item], size: int = BATCH_SIZE) -> list[Item]:
    """Whatever is waiting, as soon as anything is; or nothing after a tick, so that prompts expire when idle."""
    batch = []
    with suppress(TimeoutError):
        async with asyncio.timeout(TICK_SECONDS):
            batch.append(await queue.get())
    while len(batch) < size and not queue.empty():
        batch.append(queue.get_nowait())
    return batch
