"""A lane hands one partition's input to a stage: in order, with no gaps, and again until it is taken.

Faust can skip events round a rebalance, and commits past an exception. So a lane keeps its own place in each
topic, reads for itself whatever was skipped, and acknowledges an event only after the stage has finished with it
and with every event before it.
"""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from wardstream.errors import WardstreamError
from wardstream.streams.kafka.reader import RangeReader
from wardstream.streams.queues import BATCH_SIZE, next_batch
from wardstream.topics.names import Topic

logger = logging.getLogger(__name__)

LONGEST_PAUSE_SECONDS = 5.0
MOST_RUNNING_JOBS = 2 * BATCH_SIZE
MOST_UNACKNOWLEDGED_BATCHES = 4096

Job = Callable[[], Awaitable[None]]


class Input(NamedTuple):
    topic: Topic
    offset: int
    value: bytes
    lost: int = 0
    """If not 0, there is no value: this many offsets, ending at this one, were deleted unread."""


class Stage(Protocol):
    @property
    def linger_seconds(self) -> float:
        """How long to let input gather between batches."""

    async def open(self) -> Mapping[Topic, int]:
        """Where to start in each topic. A lane reads `control` to its end before anything else."""

    async def handle(self, inputs: Sequence[Input]) -> Sequence[Job] | None:
        """Called with no inputs when idle. After a `WardstreamError` the same inputs come again.

        Work whose order does not matter may be returned as jobs. They run while later inputs are handled,
        each again after a `WardstreamError`.
        """

    async def close(self) -> None:
        """Called only when the worker stops in good order."""


class Lane:
    def __init__(self, partition: int, stage: Stage, reader: RangeReader) -> None:
        self._partition = partition
        self.stage = stage
        self._reader = reader
        self._batch_size = 16 * BATCH_SIZE if stage.linger_seconds else BATCH_SIZE
        self._queue: asyncio.Queue[tuple[Input, Any]] = asyncio.Queue(self._batch_size * 2)
        self._next: dict[Topic, int] | None = None
        self._tasks = asyncio.TaskGroup()
        self._job_slots = asyncio.Semaphore(MOST_RUNNING_JOBS)
        self._jobs_of_batch: list[asyncio.Task[None]] = []
        self._unacknowledged: asyncio.Queue[tuple[list[asyncio.Task[None]], list[Any]]] = asyncio.Queue(
            MOST_UNACKNOWLEDGED_BATCHES
        )
        self.task = asyncio.create_task(self._run())

    async def offer(self, delivered: Input, event: Any) -> None:
        if not self.task.done():
            await self._queue.put((delivered, event))

    @property
    def places(self) -> dict[Topic, int]:
        """The next offset of each topic; nothing until the stage has opened."""
        return dict(self._next or {})

    async def drain(self) -> None:
        """Finish what was offered."""
        await self._queue.join()
        await self.stage.close()

    def stop(self) -> None:
        self.task.cancel()
        while not self._queue.empty():  # Frees an agent that is waiting to offer.
            self._queue.get_nowait()

    async def _run(self) -> None:
        async with self._tasks:
            self._tasks.create_task(self._acknowledge_in_order())
            await self._until_done(partial(self._take, []))
            while True:
                batch = await next_batch(self._queue, self._batch_size)
                await self._until_done(partial(self._take, [delivered for delivered, _ in batch]))
                if batch:
                    jobs, self._jobs_of_batch = self._jobs_of_batch, []
                    await self._unacknowledged.put((jobs, [event for _, event in batch]))
                if self.stage.linger_seconds and self._queue.qsize() < self._batch_size:
                    await asyncio.sleep(self.stage.linger_seconds)

    async def _acknowledge_in_order(self) -> None:
        while True:
            jobs, events = await self._unacknowledged.get()
            for job in jobs:
                await job
            for event in events:
                event.ack()
                self._queue.task_done()

    async def _until_done(self, job: Job) -> None:
        pause = 0.1
        while True:
            try:
                return await job()
            except WardstreamError as error:
                logger.warning("partition %d will try again: %s", self._partition, error)
                # At random, so that two workers who both think they own the partition do not keep colliding.
                await asyncio.sleep(random.uniform(pause / 2, pause))
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def _take(self, inputs: Sequence[Input]) -> None:
        if self._next is None:
            places = dict(await self.stage.open())
            if Topic.CONTROL in places:
                _, end = await self._reader.bounds(Topic.CONTROL, self._partition)
                await self._read_skipped(places, Topic.CONTROL, end)
            self._next = places
        run: list[Input] = []
        expected = dict(self._next)
        for delivered in inputs:
            if delivered.offset > expected[delivered.topic]:
                await self._hand_over(self._next, run)
                await self._read_skipped(self._next, delivered.topic, delivered.offset)
                run, expected = [], dict(self._next)
            if delivered.offset == expected[delivered.topic]:
                run.append(delivered)
                expected[delivered.topic] += 1
        await self._hand_over(self._next, run)

    async def _read_skipped(self, places: dict[Topic, int], topic: Topic, end: int) -> None:
        start, _ = await self._reader.bounds(topic, self._partition)
        if (lost := min(start, end) - places[topic]) > 0:
            await self._hand_over(places, [Input(topic, min(start, end) - 1, b"", lost)])
        async for messages in self._reader.read(topic, self._partition, places[topic], end):
            for first in range(0, len(messages), self._batch_size):
                some = messages[first : first + self._batch_size]
                await self._hand_over(places, [Input(topic, one.offset, one.value or b"") for one in some])
        places[topic] = max(places[topic], end)

    async def _hand_over(self, places: dict[Topic, int], inputs: Sequence[Input]) -> None:
        for job in await self.stage.handle(inputs) or ():
            await self._job_slots.acquire()
            running = self._tasks.create_task(self._until_done(job))
            running.add_done_callback(lambda _: self._job_slots.release())
            self._jobs_of_batch.append(running)
        places.update((delivered.topic, delivered.offset + 1) for delivered in inputs)
