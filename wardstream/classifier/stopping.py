"""Giving up a scan part of the way through, since a thread cannot be cancelled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_unwanted: ContextVar[Callable[[], bool]] = ContextVar("is_unwanted", default=lambda: False)


class Unwanted(BaseException):
    """Not an Exception, which would count as a failed scan."""


@contextmanager
def stopping_when(is_unwanted: Callable[[], bool]) -> Iterator[None]:
    """Scans in this block, on this thread, may raise `Unwanted`. A block round this one still counts."""
    outer = _is_unwanted.get()
    token = _is_unwanted.set(lambda: is_unwanted() or outer())
    try:
        yield
    finally:
        _is_unwanted.reset(token)


def stop_if_unwanted() -> None:
    if _is_unwanted.get()():
        raise Unwanted
