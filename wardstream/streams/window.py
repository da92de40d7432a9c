"""The replay window: which events have a record, and where it is."""

import hashlib
from collections import OrderedDict
from collections.abc import Collection
from typing import NamedTuple

from wardstream.topics import limits
from wardstream.topics.encoding import own_json

WINDOW_US = limits.REPLAY_SECONDS * 1_000_000
CLOCK_SKEW_US = 300 * 1_000_000
DIGEST_KEPT = 32
ERASED = "erased"


class Seen(NamedTuple):
    offset: int
    sent_us: int
    digest: str
    """ERASED once its sender is."""
    subject: str | None = None


def window_key(*parts: object) -> str:
    """A key of fixed size, however long the ids are."""
    return hashlib.blake2b(own_json(parts), digest_size=16).hexdigest()


class Window:
    def __init__(self, floor_us: int = 0) -> None:
        self.entries: OrderedDict[str, Seen] = OrderedDict()
        self.floor_us = floor_us
        """An event sent by this time may have been pushed out by newer ones, so it cannot be told from a repeat."""

    def remember(self, key: str, offset: int, digest: str, sent_us: int, subject: str | None = None) -> None:
        self.entries[key] = Seen(offset, sent_us, digest[:DIGEST_KEPT], subject)
        self.expire(sent_us)

    def forget(self, subjects: Collection[str]) -> None:
        """A digest would confirm a guess at the request. The key stays, so that a repeat is not decided again."""
        for key in [key for key, seen in self.entries.items() if seen.subject in subjects]:
            self.entries[key] = self.entries[key]._replace(digest=ERASED, subject=None)

    def expire(self, now_us: int) -> None:
        while self.entries:
            oldest = next(iter(self.entries.values()))
            if (
                len(self.entries) <= limits.REPLAY_EVENTS
                and oldest.sent_us >= now_us - WINDOW_US - CLOCK_SKEW_US
            ):
                return
            self.floor_us = max(self.floor_us, min(oldest.sent_us, now_us))
            self.entries.popitem(last=False)

    def is_too_old(self, sent_us: int, now_us: int) -> bool:
        return sent_us < now_us - WINDOW_US or sent_us <= self.floor_us
