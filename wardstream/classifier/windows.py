"""Overlapping windows over a stream of tokens."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

WIDTH = 62  # 64 with [CLS] and [SEP]
STRIDE = 48

T = TypeVar("T")


def windows(tokens: Iterable[T]) -> Iterator[list[T]]:
    """Yield windows that cover every token, holding only one in memory.

    The last window reaches back to be full, so the end of a text is never judged without its context.
    """
    recent: deque[T] = deque(maxlen=WIDTH)
    unseen, due = 0, WIDTH
    for token in tokens:
        recent.append(token)
        unseen += 1
        if unseen == due:
            yield list(recent)
            unseen, due = 0, STRIDE
    if unseen:
        yield list(recent)
