"""The replay window: which events have a record, and where it is."""

import hashlib
import heapq
from collections import OrderedDict, defaultdict
from functools import lru_cache
from typing import NamedTuple

from wardstream.ledger.erasures import Erasure, Handles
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


class Window:
    """It drops the event that was sent first, not the one that came first, so no one event's time moves a floor."""

    def __init__(self, floors: dict[str, int] | None = None) -> None:
        self.entries: OrderedDict[str, Seen] = OrderedDict()
        """In the order of their records."""
        self.floors = floors or {}
        """An event sent by its line's time here may have been dropped, so it cannot be told from a repeat."""
        self._by_time: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)

    def find(self, key: str, now_us: int) -> Seen | None:
        seen = self.entries.get(key)
        return seen if seen and seen.sent_us >= now_us - KEPT_US else None

    def first_offset(self, newest: int) -> int:
        """Of the records that a repeat may ask for."""
        return next((seen.offset for seen in self.entries.values() if is_in_reach(seen, newest)), newest)

    def remember(self, key: str, seen: Seen) -> None:
        self.entries[key] = seen
        self.entries.move_to_end(key)
        heapq.heappush(self._by_time[seen.line], (seen.sent_us, key))
        while len(self.entries) > limits.REPLAY_EVENTS:
            self._drop_first(max(self._by_time, key=lambda line: len(self._by_time[line])))

    def forget(self, erasure: Erasure) -> None:
        """A digest would confirm a guess at the request. The key stays, so that a repeat is not decided again."""
        for key in [key for key, seen in self.entries.items() if erasure.names(seen.handles)]:
            self.entries[key] = self.entries[key]._replace(digest=ERASED, subject=None)

    def drop_before(self, before_us: int) -> None:
        for line, waiting in self._by_time.items():
            while waiting and waiting[0][0] < before_us:
                self._drop_first(line)

    def set_back(self, now_us: int) -> None:
        """What a clock that ran ahead left in the future would otherwise stay, and shut out every new event."""
        entries, self.entries = self.entries, OrderedDict()
        self._by_time.clear()
        self.floors = {line: floor for line, floor in self.floors.items() if floor < now_us}
        for key, seen in entries.items():
            self.remember(key, seen._replace(sent_us=min(seen.sent_us, now_us)))

    def is_too_old(self, line: str, sent_us: int, now_us: int) -> bool:
        floors = (self.floors.get(line, 0), self.floors.get(EVERY_LINE, 0))
        return sent_us < now_us - WINDOW_US or any(sent_us <= floor < now_us for floor in floors)

    def _drop_first(self, line: str) -> None:
        sent_us, key = heapq.heappop(self._by_time[line])
        if key in self.entries and self.entries[key].sent_us == sent_us:  # Else its id was used again since.
            del self.entries[key]
            self.floors[line] = max(self.floors.get(line, 0), sent_us)
