"""Overlapping windows over a stream of tokens."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

WIDTH = 62  # 64 with [CLS] and [SEP]
STRIDE = 48

T = TypeVar("T")


def windows(tokens: Iterable[T], width: int = WIDTH, stride: int = STRIDE) -> Iterator[list[T]]:
    """Yield windows that cover every token, holding only one in memory.

    The last window reaches back to be full, so the end of a text is never judged without its context.
    """
    recent: deque[T] = deque(maxlen=width)
    unseen, due = 0, width
    for token in tokens:
        recent.append(token)
        unseen += 1
        if unseen == due:
            yield list(recent)
            unseen, due = 0, stride
    if unseen:
        yield list(recent)
