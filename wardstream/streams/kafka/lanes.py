"""A lane is one partition of an agent's stream: in batches, in order and with no gaps.

The consumer can skip or repeat events round a rebalance. So a lane keeps its own place in each topic, reads for
itself whatever was skipped, and acknowledges an event only after the agent has finished with it and with every event
before it.
"""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar, TypeVarTuple

from wardstream.errors import WardstreamError
from wardstream.streams.kafka.reader import RangeReader
from wardstream.streams.queues import BATCH_SIZE, next_batch
from wardstream.topics.encoding import Json
from wardstream.topics.events import BadInput, Event, decode_event
from wardstream.topics.names import Topic

logger = logging.getLogger(__name__)

LONGEST_PAUSE_SECONDS = 5.0
MOST_RUNNING_JOBS = 2 * BATCH_SIZE
MOST_UNACKNOWLEDGED_BATCHES = 4096
# Enough to outlast a fetch that waits on other partitions while this one is wanted again.
FULL_AT_EVENTS = 32 * BATCH_SIZE
FULL_AT_BYTES = 16 << 20

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
AgentLoop = Callable[["Lane"], Awaitable[None]]
Acknowledge = Callable[[Topic, int], None]
"""Of an offset and all before it."""


class Input(NamedTuple):
    topic: Topic
    offset: int
    value: bytes
    lost: int = 0
    """If not 0, there is no value: this many offsets, ending at this one, were deleted unread."""

    def decode(self, partition: int) -> Event | BadInput:
        topic, offset, value, lost = self
        if lost:
            return BadInput(
                "input_lost", f"offsets {offset - lost + 1} to {offset} of `{topic}` were deleted unread"
            )
        return decode_event(topic, value, default_event_id=f"{topic}-{partition}-{offset}")


class Lane:
    """Runs an agent's loop, which calls `batches`, `until_done` and `start_job`. The rest is for the worker."""

    def __init__(
        self, partition: int, agent_loop: AgentLoop, reader: RangeReader, acknowledge: Acknowledge
    ) -> None:
        self.partition = partition
        self.chain_status: Callable[[], Json | None] = lambda: None
        """For `/metrics`. An agent that writes a chain sets it."""
        self.first_unfinished: Mapping[str, int] = {}
        """An agent that puts inputs aside says so here, and nothing from these offsets on is acknowledged."""
        self._last_offered: dict[Topic, int] = {}
        self._last_finished: dict[Topic, int] = {}
        self._reader = reader
        self._acknowledge = acknowledge
        self._queue: asyncio.Queue[Input | None] = asyncio.Queue()
        self._waiting_bytes = 0
        self._is_draining = asyncio.Event()
        self._running: dict[asyncio.Task[None], int] = {}
        """The size of each job's input."""
        self._running_bytes = 0
        self._job_has_ended = asyncio.Event()
        self._failing_since: dict[object, float] = {}
        self.jobs_ended = 0
        self._next: dict[Topic, int] = {}
        self._tasks = asyncio.TaskGroup()
        self._jobs_of_batch: list[asyncio.Task[None]] = []
        self._unacknowledged: asyncio.Queue[tuple[list[asyncio.Task[None]], dict[Topic, int]]] = (
            asyncio.Queue(MOST_UNACKNOWLEDGED_BATCHES)
        )
        self.task = asyncio.create_task(self._run(agent_loop))

    async def batches(
        self, start: Mapping[Topic, int], *, linger_seconds: float = 0
    ) -> AsyncIterator[Sequence[Input]]:
        """Each input from `start` on, once. Asking for a batch says that the last is done, but for its jobs.

        `control` is read to its end before anything else. A batch is empty when the lane is idle. With
        `linger_seconds`, input gathers between batches. They end only when the worker stops in good order.
        """
        size = 16 * BATCH_SIZE if linger_seconds else BATCH_SIZE
        self._next = dict(start)
        if Topic.CONTROL in start:
            _, end = await self.until_done(self._reader.bounds, Topic.CONTROL, self.partition)
            async for inputs in self._skipped(Topic.CONTROL, end, size):
                yield inputs
        yield []
        while not (self._is_draining.is_set() and self._queue.empty()):
            offered = [one for one in await next_batch(self._queue, size) if one is not None]
            async for inputs in self._without_gaps(offered, size):
                yield inputs
            self._waiting_bytes -= sum(len(delivered.value) for delivered in offered)
            await self._note_finished(offered)
            if linger_seconds and self._queue.qsize() < size and not self.is_full:
                with suppress(TimeoutError):
                    async with asyncio.timeout(linger_seconds):
                        await self._is_draining.wait()
        await self._unacknowledged.join()

    async def until_done(
        self, work: Callable[[*Arguments], Awaitable[Result]], *arguments: *Arguments
    ) -> Result:
        """Try again after each `WardstreamError`. Any other fault ends the lane, and so the worker."""
        pause, this_work = 0.1, object()
        while True:
            try:
                result = await work(*arguments)
                self._failing_since.pop(this_work, None)
                return result
            except WardstreamError as error:
                self._failing_since.setdefault(this_work, time.monotonic())
                logger.warning("partition %d will try again: %s", self.partition, error)
                # At random, so that two workers who both think they own the partition do not keep colliding.
                await asyncio.sleep(random.uniform(pause / 2, pause))
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def start_job(self, work: Callable[[Input], Awaitable[None]], delivered: Input) -> None:
        """For work whose order does not matter: it runs until it is done, while later inputs are taken."""
        while len(self._running) >= MOST_RUNNING_JOBS or self._running_bytes >= FULL_AT_BYTES:
            self._job_has_ended.clear()
            await self._job_has_ended.wait()
        job = self._tasks.create_task(self.until_done(work, delivered))
        job.add_done_callback(self._note_end)
        self._running[job] = len(delivered.value)
        self._running_bytes += len(delivered.value)
        self._jobs_of_batch.append(job)

    def offer(self, inputs: Iterable[Input]) -> None:
        """It never waits, or one stuck partition would hold up the rest. Stop fetching while `is_full`."""
        for delivered in inputs:
            self._queue.put_nowait(delivered)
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
        """The next offset of each topic; nothing until the agent has said where to start."""
        return dict(self._next)

    def drain(self) -> None:
        """End the batches once all that was offered is acknowledged. `task` ends with the agent's loop."""
        self._is_draining.set()
        self.wake()

    def wake(self) -> None:
        """So that there is another batch at once, if only an empty one."""
        self._queue.put_nowait(None)

    def stop(self) -> None:
        self.task.cancel()

    async def _run(self, agent_loop: AgentLoop) -> None:
        async with self._tasks:
            acknowledging = self._tasks.create_task(self._acknowledge_in_order())
            await agent_loop(self)
            acknowledging.cancel()

    async def _note_finished(self, offered: Sequence[Input]) -> None:
        self._last_offered |= {one.topic: one.offset for one in offered}
        finished = {
            topic: min(last, self.first_unfinished.get(topic, last + 1) - 1)
            for topic, last in self._last_offered.items()
        }
        delivered = {one.topic for one in offered}
        news = {
            topic: offset
            for topic, offset in finished.items()
            if offset >= 0 and (topic in delivered or offset != self._last_finished.get(topic))
        }
        self._last_finished = finished
        if news:
            jobs, self._jobs_of_batch = self._jobs_of_batch, []
            await self._unacknowledged.put((jobs, news))

    async def _acknowledge_in_order(self) -> None:
        while True:
            jobs, last_offsets = await self._unacknowledged.get()
            for job in jobs:
                await job
            for topic, offset in last_offsets.items():
                self._acknowledge(topic, offset)
            self._unacknowledged.task_done()

    async def _without_gaps(self, offered: Sequence[Input], size: int) -> AsyncIterator[Sequence[Input]]:
        run: list[Input] = []
        expected = dict(self._next)
        for delivered in offered:
            if delivered.offset > expected[delivered.topic]:
                yield run
                self._next = expected
                async for inputs in self._skipped(delivered.topic, delivered.offset, size):
                    yield inputs
                run, expected = [], dict(self._next)
            if delivered.offset == expected[delivered.topic]:
                run.append(delivered)
                expected[delivered.topic] += 1
        yield run
        self._next = expected

    async def _skipped(self, topic: Topic, end: int, size: int) -> AsyncIterator[Sequence[Input]]:
        while self._next[topic] < end and (page := await self.until_done(self._read_page, topic, end)):
            for first in range(0, len(page), size):
                yield (inputs := page[first : first + size])
                self._next[topic] = inputs[-1].offset + 1
        self._next[topic] = max(self._next[topic], end)

    async def _read_page(self, topic: Topic, end: int) -> list[Input]:
        oldest, _ = await self._reader.bounds(topic, self.partition)
        if (lost := min(oldest, end) - self._next[topic]) > 0:
            return [Input(topic, min(oldest, end) - 1, b"", lost)]
        async for messages in self._reader.read(topic, self.partition, self._next[topic], end):
            return [Input(topic, one.offset, one.value or b"") for one in messages]
        return []

    def _note_end(self, job: asyncio.Task[None]) -> None:
        self._running_bytes -= self._running.pop(job)
        self.jobs_ended += 1
        self._job_has_ended.set()
