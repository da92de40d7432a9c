"""The replay window: which events have a record, and where it is."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from wardstream.ledger.erasures import Erasure, Handles
from wardstream.policy.state.layers import Key, Table
from wardstream.streams.decide.clock import SKEW_US
from wardstream.topics import limits
from wardstream.topics.encoding import Json, to_json_unchecked
from wardstream.topics.names import Topic

WINDOW_US = limits.REPLAY_SECONDS * 1_000_000
KEPT_US = WINDOW_US + SKEW_US
DIGEST_KEPT = 32
ERASED = "erased"
EVERY_LINE = ""
"""A snapshot of format 1 does not say where its entries came from."""


class Seen(NamedTuple):
    offset: int
    sent_us: int
    digest: str
    """ERASED once its record is."""
    subject: str | None = None
    line: str = EVERY_LINE
    """Its input topic, since one topic's backlog may be far behind another's. Refusals have a line of their own."""
    session: str | None = None
    is_open_call: bool = False

    @property
    def handles(self) -> Handles:
        return Handles(self.subject, self.session, self.is_open_call)


def _key(*parts: object) -> str:
    """A key of fixed size, however long the ids are."""
    return hashlib.blake2b(to_json_unchecked(parts), digest_size=16).hexdigest()


@lru_cache(maxsize=1)  # An event is looked up, and remembered straight after.
def event_key(agent_id: str, kind: str, event_id: str) -> str:
    return _key(agent_id, kind, event_id)


def input_key(position: Json) -> str | None:
    """Names an input by where its sender put it, which stays the same when a stage forwards it twice."""
    if "origin" in position:
        return _key(Topic.MESSAGES, position["origin"])
    return _key(position["topic"], position["offset"]) if "offset" in position else None


def is_in_reach(seen: Seen, newest: int) -> bool:
    """An event of a quiet line, or with a late time, may stay long. It must not keep the log from being trimmed."""
    return newest - seen.offset <= 2 * limits.REPLAY_EVENTS


def _is_kept(seen: Seen, floors: Mapping[str, int], drops: Mapping[str, int]) -> bool:
    return seen.line not in drops or seen.sent_us > floors[seen.line] or seen.offset > drops[seen.line]


class Window:
    """It drops the events that were sent first, not those that came first, so no one event's time moves a floor.

    To drop is only to raise a floor, which needs none of the entries in memory. The next snapshot leaves them out.
    """

    def __init__(self, floors: dict[str, int] | None = None) -> None:
        self.table: Table[Seen] = Table()
        self.floors = floors or {}
        """An event sent by its line's time here may have been dropped, so it cannot be told from a repeat."""
        self.newest = 0
        self.drops: dict[str, int] = {}
        """The newest offset at each line's last drop. An entry that came later stays, even if it is under the floor."""
        self.times: defaultdict[str, list[int]] = defaultdict(list)
        """For each line, a heap of when its entries were sent."""

    def get(self, key: str) -> Seen | None:
        seen = self.table.get((key, ""))
        return seen if seen and _is_kept(seen, self.floors, self.drops) else None

    def find(self, key: str, now_us: int) -> Seen | None:
        seen = self.get(key)
        return seen if seen and seen.sent_us >= now_us - KEPT_US else None

    def entries(self) -> dict[str, Seen]:
        """It reads them all."""
        return {key: seen for (key, _), seen in self.table.items() if _is_kept(seen, self.floors, self.drops)}

    def remember(self, key: str, seen: Seen) -> None:
        self.table[key, ""] = seen
        self.newest = max(self.newest, seen.offset)
        heapq.heappush(self.times[seen.line], seen.sent_us)
        while sum(map(len, self.times.values())) > limits.REPLAY_EVENTS:
            line = max(self.times, key=lambda line: len(self.times[line]))
            self._drop_up_to(line, self.times[line][0])

    def forget(self, erasure: Erasure) -> None:
        """A digest would confirm a guess at the request. The key stays, so that a repeat is not decided again."""
        self.table.rewrite(
            lambda _, seen: (
                seen._replace(digest=ERASED, subject=None) if erasure.names(seen.handles) else seen
            )
        )

    def drop_before(self, before_us: int) -> None:
        for line, waiting in self.times.items():
            if waiting and waiting[0] < before_us:
                self._drop_up_to(line, before_us - 1)

    def set_back(self, now_us: int) -> None:
        """What a clock that ran ahead left in the future would otherwise stay, and shut out every new event."""
        floors, drops = self.floors, self.drops
        self.table.rewrite(
            lambda _, seen: (
                seen._replace(sent_us=min(seen.sent_us, now_us)) if _is_kept(seen, floors, drops) else None
            )
        )
        self.floors, self.drops = {line: floor for line, floor in floors.items() if floor < now_us}, {}
        for waiting in self.times.values():
            waiting[:] = (min(sent_us, now_us) for sent_us in waiting)

    def is_too_old(self, line: str, sent_us: int, now_us: int) -> bool:
        floors = (self.floors.get(line, 0), self.floors.get(EVERY_LINE, 0))
        return sent_us < now_us - WINDOW_US or any(sent_us <= floor < now_us for floor in floors)

    def _drop_up_to(self, line: str, last_us: int) -> None:
        waiting, floor = self.times[line], self.floors.get(line, 0)
        last_us = max(last_us, floor)
        while waiting and waiting[0] <= last_us:
            floor = max(floor, heapq.heappop(waiting))
        self.floors[line], self.drops[line] = floor, self.newest


class FrozenWindow:
    """What a snapshot needs to save a window without its dropped entries."""

    def __init__(self, window: Window, newest: int) -> None:
        self.times = {line: waiting.copy() for line, waiting in window.times.items()}
        self.first_offset = newest
        """Of the records that a repeat may ask for, once every entry has been through `if_kept`."""
        self._newest, self._floors, self._drops = newest, dict(window.floors), dict(window.drops)

    def if_kept(self, _: Key, seen: Seen) -> Seen | None:
        if not _is_kept(seen, self._floors, self._drops):
            return None
        if seen.offset < self.first_offset and is_in_reach(seen, self._newest):
            self.first_offset = seen.offset
        return seen
