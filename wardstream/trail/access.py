"""Recording who looked. Whoever gives out records does this first, and gives out nothing if it fails."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import NamedTuple

from wardstream.errors import NoVerdict, Refusal
from wardstream.policy.secrets.masking import mask
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.pages import Position
from wardstream.streams.pipeline import Pipeline
from wardstream.topics.encoding import Json
from wardstream.topics.events import without_nulls
from wardstream.topics.names import Topic
from wardstream.topics.requests import AccessAction, AccessRequest

COMMAND_LINE = "(command line)"
"""The principal of a command that holds the home, and so needs no token."""
NO_MATCH = "(no match)"
POLL_SECONDS = 600
POLLS_KEPT = 1024

Recorder = Callable[[AccessAction, Json, int | None], Awaitable[None]]
"""`record_access` for one principal."""


async def record_access(
    pipeline: Pipeline,
    principal: str | None,
    action: AccessAction,
    details: Json,
    count: int | None = None,
    *,
    event_id: str | None = None,
) -> None:
    """Returns once the record is durable. `details` is the filter, or the `query`; it can be erased."""
    if "query" in details:
        details = details | {"query": await asyncio.to_thread(mask, details["query"])}
    fields = {"event_id": event_id or uuid.uuid4().hex, "action": action, "details": details, "count": count}
    try:
        await pipeline.ask(
            Topic.CONTROL, AccessRequest.kind, without_nulls(fields), principal=principal, partition=0
        )
    except (Refusal, NoVerdict) as error:
        code, cause = (error.code, error.message) if isinstance(error, Refusal) else ("unavailable", error)
        raise Refusal(code, f"the access record cannot be written: {cause}") from None


def details_of(wanted: RecordFilter, count: int) -> Json:
    """A person of whom nothing was found is not named, or checking an erasure would undo it."""
    details = wanted.model_dump(mode="json", include={*RecordFilter.model_fields}, exclude_none=True)
    return details | {name: NO_MATCH for name in ("source", "subject") if name in details and not count}


class Look(NamedTuple):
    """A search, and where the trail ended when it was made."""

    principal: str | None
    wanted: RecordFilter
    after: Position | None
    newest: int | None
    ends: Position

    def is_poll_of(self, earlier: "Look") -> bool:
        """With the same filter, it can show only what that one did and what has come since."""
        if self.after is not None:
            return all(self.after.get(chain, -1) >= seq for chain, seq in earlier.ends.items())
        if self.newest is None or earlier.newest is None or earlier.after is not None:
            return False
        return self.newest <= earlier.newest and _is_within(self.wanted.since, earlier.wanted.since)


def _is_within(since: datetime | None, earlier: datetime | None) -> bool:
    return earlier is None or (since is not None and since >= earlier)


class RecordedLooks:
    """The latest searches that have a record, so that a page which polls gets one in ten minutes."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str | None, str, bool], tuple[float, Look]] = {}

    def covers(self, look: Look, *, has_found: bool) -> bool:
        """One that found nothing covers no other that does: its record may lack the name."""
        for key in {_key(look, True), _key(look, has_found)} & self._latest.keys():
            recorded_at, earlier = self._latest[key]
            if time.monotonic() - recorded_at < POLL_SECONDS and look.is_poll_of(earlier):
                return True
        return False

    def add(self, look: Look, *, has_found: bool) -> None:
        self._latest.pop(key := _key(look, has_found), None)
        self._latest[key] = (time.monotonic(), look)
        if len(self._latest) > POLLS_KEPT:
            del self._latest[next(iter(self._latest))]


def _key(look: Look, has_found: bool) -> tuple[str | None, str, bool]:
    return look.principal, repr(look.wanted.model_dump(exclude={"since", "after", "newest"})), has_found


class Viewer(NamedTuple):
    """Whoever is reading the trail."""

    principal: str | None
    record: Recorder
    looks: RecordedLooks

    async def record_search(self, look: Look, count_rows: Callable[[], int]) -> None:
        """Asking for new records when there are none shows nothing."""
        if self.looks.covers(look, has_found=True):
            return
        count = await asyncio.to_thread(count_rows)
        if not count and (look.after is not None or self.looks.covers(look, has_found=False)):
            return
        await self.record("search", details_of(look.wanted, count), count)
        self.looks.add(look, has_found=count > 0)
