"""Who has a home open. The system frees these locks when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from wardstream.errors import WardstreamError
from wardstream.home import Home


class HomeBusy(WardstreamError):
    """Another process holds the lock."""


@contextmanager
def _holding(path: Path, seconds: float, message: str) -> Iterator[None]:
    lock = FileLock(path, mode=0o600, thread_local=False)
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        raise HomeBusy(message) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def holding_data(home: Home, seconds: float) -> Iterator[None]:
    home.create()
    with _holding(home.data_lock, seconds, f"another wardstream process has {home.path} open"):
        yield


@contextmanager
def serving(home: Home) -> Iterator[None]:
    """Fails at once beside another service, but waits its turn behind a command that is reading the trail."""
    home.create()
    running = f"`wardstream serve` is running on {home.path} already"
    with _holding(home.serve_lock, 1, running), holding_data(home, 120):
        yield


def is_served(home: Home) -> bool:
    if not home.path.is_dir():
        return False
    try:
        with _holding(home.serve_lock, 0.1, ""):
            return False
    except HomeBusy:
        return True
