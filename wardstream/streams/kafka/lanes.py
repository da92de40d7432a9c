"""A lane hands one partition's input to a stage: in order, with no gaps, and again until it is taken.

Faust can skip events round a rebalance, and commits past an exception. So a lane keeps its own place in each
topic, reads for itself whatever was skipped, and acknowledges an event only after the stage has finished with it
and with every event before it.
"""

import asyncio
import logging
import random
import time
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
# Enough to outlast the second that Faust can take to notice that a partition is wanted again.
FULL_AT_EVENTS = 32 * BATCH_SIZE
FULL_AT_BYTES = 16 << 20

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
        self._queue: asyncio.Queue[tuple[Input, Any]] = asyncio.Queue()
        self._waiting_bytes = 0
        self._running: dict[asyncio.Task[None], int] = {}
        """Each job's share of the bytes that it was made from."""
        self._running_bytes = 0
        self._job_has_ended = asyncio.Event()
        self._failing_since: dict[Job, float] = {}
        self.jobs_ended = 0
        self._next: dict[Topic, int] | None = None
        self._tasks = asyncio.TaskGroup()
        self._jobs_of_batch: list[asyncio.Task[None]] = []
        self._unacknowledged: asyncio.Queue[tuple[list[asyncio.Task[None]], list[Any]]] = asyncio.Queue(
            MOST_UNACKNOWLEDGED_BATCHES
        )
        self.task = asyncio.create_task(self._run())

    def offer(self, delivered: Input, event: Any) -> None:
        """It never waits, or one stuck partition would hold up the rest. Stop fetching while `is_full`."""
        self._queue.put_nowait((delivered, event))
        self._waiting_bytes += len(delivered.value)

    @property
    def is_full(self) -> bool:
        held = self._waiting_bytes + self._running_bytes
        return held >= FULL_AT_BYTES or self._queue.qsize() >= FULL_AT_EVENTS

    @property
    def has_running_jobs(self) -> bool:
        return bool(self._running)

    @property
    def failing_since(self) -> float | None:
        """On the monotonic clock, of the oldest work that is still being tried again."""
        return min(self._failing_since.values(), default=None)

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

    async def _run(self) -> None:
        async with self._tasks:
            self._tasks.create_task(self._acknowledge_in_order())
            await self._until_done(partial(self._take, []))
            while True:
                await self._take_batch(await next_batch(self._queue, self._batch_size))
                if self.stage.linger_seconds and self._queue.qsize() < self._batch_size and not self.is_full:
                    await asyncio.sleep(self.stage.linger_seconds)

    async def _take_batch(self, batch: Sequence[tuple[Input, Any]]) -> None:
        await self._until_done(partial(self._take, [delivered for delivered, _ in batch]))
        if batch:
            self._waiting_bytes -= sum(len(delivered.value) for delivered, _ in batch)
            jobs, self._jobs_of_batch = self._jobs_of_batch, []
            await self._unacknowledged.put((jobs, [event for _, event in batch]))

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
                await job()
                self._failing_since.pop(job, None)
                return
            except WardstreamError as error:
                self._failing_since.setdefault(job, time.monotonic())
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
        jobs = await self.stage.handle(inputs) or ()
        share = sum(len(delivered.value) for delivered in inputs) // len(jobs) if jobs else 0
        for job in jobs:
            while len(self._running) >= MOST_RUNNING_JOBS or self._running_bytes >= FULL_AT_BYTES:
                self._job_has_ended.clear()
                await self._job_has_ended.wait()
            running = self._tasks.create_task(self._until_done(job))
            running.add_done_callback(self._note_end)
            self._running[running] = share
            self._running_bytes += share
            self._jobs_of_batch.append(running)
        places.update((delivered.topic, delivered.offset + 1) for delivered in inputs)

    def _note_end(self, job: asyncio.Task[None]) -> None:
        self._running_bytes -= self._running.pop(job)
        self.jobs_ended += 1
        self._job_has_ended.set()
