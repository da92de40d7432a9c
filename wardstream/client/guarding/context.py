"""What the code round a guarded call says of it: its session, and whether a tool is making it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from wardstream.topics.encoding import Json

_current_session: ContextVar[Json] = ContextVar("wardstream_session")
_is_in_tool = ContextVar("wardstream_is_in_tool", default=False)
_ASKER = ("channel_type", "source_id")


@contextmanager
def session(session_id: str, **asker: str | None) -> Iterator[None]:
    """Guarded calls in this block belong to the session. It takes `gate`'s `channel_type`, `source_id`,
    `agent_id`, `workspace`, `cwd` and `call_id`. One that names no asker keeps that of the block round it."""
    if all(asker.get(name) is None for name in _ASKER):
        asker |= {name: value for name, value in session_fields().items() if name in _ASKER}
    token = _current_session.set({"session_id": session_id, **asker})
    try:
        yield
    finally:
        _current_session.reset(token)


def session_fields() -> Json:
    """What the enclosing `session` block gave, if there is one."""
    return _current_session.get({})


@contextmanager
def running_tool() -> Iterator[None]:
    token = _is_in_tool.set(True)
    try:
        yield
    finally:
        _is_in_tool.reset(token)


def is_in_tool() -> bool:
    """There, what looks like a user's message is a model's, written for a sub-agent."""
    return _is_in_tool.get()
