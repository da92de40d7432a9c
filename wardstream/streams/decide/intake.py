"""The way into a partition's decide stage, for both runtimes.

While the pool reads or examines a large event, that agent's later events wait behind it, and other agents' go past.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar, cast

from wardstream.errors import Refusal
from wardstream.policy.actions.examination import examine
from wardstream.streams.decide.batch import RULES_FAILED, Delivery, ordering_agent
from wardstream.streams.decide.examined import Examined, Postponed, Wanted
from wardstream.streams.pool.child import JobFailed
from wardstream.streams.pool.processes import Pool
from wardstream.streams.queues import BATCH_SIZE
from wardstream.topics import limits
from wardstream.topics.encoding import Json
from wardstream.topics.events import BadInput, Event

logger = logging.getLogger(__name__)

MOST_WAITING = 32 * BATCH_SIZE
MOST_EXAMINATIONS = 8
"""Of one event. Each change of policy while it waits takes another."""

Sender = TypeVar("Sender")
Handle = Callable[[Sequence[Delivery]], Awaitable[Sequence[Json | Postponed | None]]]


class Unread(NamedTuple):
    agent_id: str
    read: Callable[[], Event | BadInput]
    """A job for the pool. If it raises a `Refusal`, that is the reply, and there is no record."""
    reply_partition: None = None


@dataclass(eq=False, slots=True)
class Arrival(Generic[Sender]):
    item: Event | BadInput | Unread
    position: Json
    sender: Sender
    """The runtime's way back to whoever waits for the reply."""
    size: int = 0
    examined: Examined = ()
    job: asyncio.Task[None] | None = None
    refusal: Refusal | None = None


class Intake(Generic[Sender]):
    def __init__(self, handle: Handle, pool: Pool | None, wake: Callable[[], None]) -> None:
        """`wake` must lead to another call of `answers`. With no pool, all is examined in its turn."""
        self._handle = handle
        self._pool = pool
        self._wake = wake
        self._waiting: list[Arrival[Sender]] = []
        self._ends: dict[str, int] = {}

    @property
    def first_waiting(self) -> dict[str, int]:
        """For each topic, the lowest offset that has yet to be decided."""
        return _first_offsets(self._waiting)

    async def answers(
        self, arrivals: Sequence[Arrival[Sender]]
    ) -> AsyncIterator[Sequence[tuple[Arrival[Sender], Json | None]]]:
        """Batch by batch, all that can be answered now. It waits for the pool only while too much is waiting."""
        self._waiting += arrivals
        self._ends |= {one.position["topic"]: one.position.get("offset", 0) + 1 for one in arrivals}
        yield await self._answer(self._next_ready())  # Even none, since time makes things due.
        while (ready := self._next_ready()) or self._is_full():
            if ready:
                yield await self._answer(ready)
            else:
                await asyncio.wait(self._jobs(), return_when=asyncio.FIRST_COMPLETED)

    def close(self) -> None:
        for job in self._jobs():
            job.cancel()

    def _jobs(self) -> list[asyncio.Task[None]]:
        return [one.job for one in self._waiting if one.job]

    def _is_full(self) -> bool:
        size = sum(one.size for one in self._waiting)
        return len(self._waiting) >= MOST_WAITING or size >= limits.WAITING_SIZE

    def _next_ready(self) -> list[Arrival[Sender]]:
        ready: list[Arrival[Sender]] = []
        seen: set[str | None] = set()
        held: set[str | None] = set()
        for one in self._waiting:
            item = one.item
            agent_id = item.agent_id if isinstance(item, Unread) else ordering_agent(item)
            if one.job and one.job.done():
                one.job = None
            if agent_id in held:
                continue
            if isinstance(item, Unread) and not (one.job or one.refusal or agent_id in seen):
                self._start(one, self._read(one, item))
            if one.job or (isinstance(item, Unread) and not one.refusal):
                held.add(agent_id)
            elif len(ready) < BATCH_SIZE:
                ready.append(one)
            seen.add(agent_id)
        return ready

    async def _answer(self, ready: Sequence[Arrival[Sender]]) -> list[tuple[Arrival[Sender], Json | None]]:
        answers: dict[Arrival[Sender], Json | None] = {
            one: {"error": one.refusal.as_json()} for one in ready if one.refusal
        }
        ready = [one for one in ready if not one.refusal]
        for one, result in zip(ready, await self._handle(self._deliveries(ready)), strict=True):
            if not isinstance(result, Postponed):
                answers[one] = result
            elif result.wanted:
                self._start(one, self._examine(one, result.wanted))
        self._waiting = [one for one in self._waiting if one not in answers]
        return list(answers.items())

    def _deliveries(self, ready: Sequence[Arrival[Sender]]) -> list[Delivery]:
        """Each with the first offset that is undecided once it is, since a crash may come after any of them."""
        taken = set(ready)
        undecided = self._ends | _first_offsets([one for one in self._waiting if one not in taken])
        deliveries = []
        for one in reversed(ready):
            position, topic = one.position, one.position["topic"]
            if (offset := position.get("offset")) is not None:
                if undecided[topic] != offset + 1:
                    position = position | {"next": undecided[topic]}
                undecided[topic] = min(undecided[topic], offset)
            item = cast(Event | BadInput, one.item)
            deliveries.append(Delivery(item, position, one.examined if self._pool else None))
        return deliveries[::-1]

    def _start(self, one: Arrival[Sender], work: Awaitable[None]) -> None:
        one.job = asyncio.ensure_future(work)
        one.job.add_done_callback(lambda _: self._wake())

    async def _read(self, one: Arrival[Sender], unread: Unread) -> None:
        try:
            one.item = await self._pool.run_anywhere(unread.read) if self._pool else unread.read()
        except Refusal as refusal:
            one.refusal = refusal
        except Exception as error:  # One event must not stop a partition.
            _log_failure("reading a large event", error)
            one.item = BadInput(RULES_FAILED.code, RULES_FAILED.message, agent_id=unread.agent_id)

    async def _examine(self, one: Arrival[Sender], wanted: Wanted) -> None:
        event = cast(Event, one.item)
        try:
            if self._pool is None or len(one.examined) >= MOST_EXAMINATIONS:
                raise JobFailed("had to begin again too often")
            call = await self._pool.run(partial(examine, *wanted))
            one.examined = [*one.examined, (wanted, replace(call, settings=wanted.settings))]
        except Refusal as refusal:
            one.item = BadInput.from_event(event, refusal)
        except Exception as error:
            _log_failure(f"examining event {event.event_id!a}", error)
            one.item = BadInput.from_event(event, RULES_FAILED)


def _log_failure(work: str, error: Exception) -> None:
    logger.error("%s %s", work, error if isinstance(error, JobFailed) else JobFailed.by(error))


def _first_offsets(arrivals: Sequence[Arrival[Sender]]) -> dict[str, int]:
    positions: Iterable[Json] = (one.position for one in reversed(arrivals))
    return {position["topic"]: position["offset"] for position in positions if "offset" in position}
