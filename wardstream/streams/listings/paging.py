"""Taking one page from a large table, a little at a time, so that verdicts go on meanwhile."""

import asyncio
import base64
import json
import time
from bisect import insort
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

import msgspec

from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, to_json, to_json_unchecked

WORK_SECONDS = 0.0005
REST_SECONDS = 0.002
LISTINGS_AT_ONCE = 4
"""Each holds a copy of a table's index."""
_ROWS_BETWEEN_LOOKS = 64

Rank = tuple[int, str, str]
"""A row's place in its list: a number to sort by, then its agent and its key."""
Item = TypeVar("Item")


class Pace:
    """Shared by all listings, so that many together take no more of the event loop than one does."""

    def __init__(self) -> None:
        self.admission = asyncio.Semaphore(LISTINGS_AT_ONCE)
        self._resting = asyncio.Lock()
        self._works_until = 0.0

    async def rest_if_due(self) -> None:
        if time.perf_counter() >= self._works_until:
            # A real pause, since the thread that writes the log needs the interpreter too.
            async with self._resting:
                await asyncio.sleep(REST_SECONDS)
            self._works_until = time.perf_counter() + WORK_SECONDS

    async def slices(self, items: Iterable[Item]) -> AsyncIterator[list[Item]]:
        remaining = iter(items)
        while some := list(islice(remaining, _ROWS_BETWEEN_LOOKS)):
            await self.rest_if_due()
            yield some


@dataclass
class Page:
    rows: list[bytes] = field(default_factory=list)
    """Each as JSON already."""
    total: int = 0
    next: str | None = None
    counts: dict[str, int] = field(default_factory=dict)

    def as_json(self, name: str) -> bytes:
        rest = to_json_unchecked({"total": self.total, **self.counts, "next": self.next})
        return b'{"%b":[%b],%b' % (name.encode(), b",".join(self.rows), rest[1:])


class Selection:
    """The first rows after a cursor, out of rows that come in any order."""

    def __init__(self, limit: int, cursor: str | None) -> None:
        self._limit = limit
        self._after = None if cursor is None else _rank_in(cursor)
        self._first: list[tuple[Rank, Any]] = []
        self._total = 0

    def offer(self, ranked: Iterable[tuple[Rank, Any]]) -> None:
        first, after = self._first, self._after
        for entry in ranked:
            self._total += 1
            # One more than the page is kept, to know whether another follows.
            if (len(first) <= self._limit or entry[0] < first[-1][0]) and (after is None or entry[0] > after):
                insort(first, entry, key=_rank_of)
                del first[self._limit + 1 :]

    async def page(self, row_of: Callable[[Rank, Any], Awaitable[Json | None]], pace: Pace) -> Page:
        """`row_of` gives None for a row that has gone meanwhile."""
        page, size = Page(total=self._total), 0
        for count, (rank, source) in enumerate(self._first, start=1):
            await pace.rest_if_due()
            if (row := await row_of(rank, source)) is None:
                page.total -= 1
            else:
                page.rows.append(to_json_unchecked(row))
                size += len(page.rows[-1])
            if count < len(self._first) and (count == self._limit or size >= limits.PAGE_SIZE):
                page.next = base64.urlsafe_b64encode(to_json(rank)).decode().rstrip("=")
                break
        return page


def _rank_of(entry: tuple[Rank, Any]) -> Rank:
    return entry[0]


def _rank_in(cursor: str) -> Rank:
    try:
        rank: Rank = msgspec.convert(json.loads(base64.urlsafe_b64decode(cursor + "==")), Rank)
        return rank
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise Refusal("invalid_request", "cursor: must be the `next` of an earlier page") from None
