"""What the code round a guarded call says of it: its session, and whether a tool is making it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from wardstream.client.guarding.handover import Handover
from wardstream.topics.encoding import Json

_current_session: ContextVar[Json] = ContextVar("wardstream_session")
_handovers: ContextVar[tuple[Handover, ...]] = ContextVar("wardstream_handovers", default=())
_is_in_tool = ContextVar("wardstream_is_in_tool", default=False)
_ASKER = ("channel_type", "source_id")


@contextmanager
def session(
    session_id: str, *, message: str | None = None, exposed: bool = False, **asker: Any
) -> Iterator[None]:
    """Guarded calls in this block belong to the session. It takes `gate`'s `channel_type`, `source_id`, `caller`,
    `agent_id`, `workspace`, `cwd` and `call_id`. One that names no asker keeps that of the block round it.

    `message` is what the asker wrote, so that the receivers which the owner named need no approval. `exposed`
    says that the agent has also been given a stranger's words, and holds for the blocks inside too.
    """
    if not isinstance(message, str | None):
        raise TypeError(f"`message` must be a str, not {type(message).__name__}")
    outer = session_fields()
    if all(asker.get(name) is None for name in _ASKER):
        asker |= {name: value for name, value in outer.items() if name in _ASKER}
        asker = ({"caller": outer["caller"]} if "caller" in outer else {}) | asker
    fields: Json = {"session_id": session_id, **asker}
    if exposed or outer.get("exposed"):
        fields["exposed"] = True
    messages = handovers() if outer.get("session_id") == session_id else ()
    # Inside a tool a model wrote it, and it must not vouch as the owner's words do.
    if message is not None and not is_in_tool():
        sender = {name: asker.get(name) for name in _ASKER} if any(map(asker.get, _ASKER)) else {}
        messages = (*messages, Handover(message, sender))
    token, messages_token = _current_session.set(fields), _handovers.set(messages)
    try:
        yield
    finally:
        _handovers.reset(messages_token)
        _current_session.reset(token)


def handovers() -> tuple[Handover, ...]:
    """The messages that the enclosing blocks of this session were given, oldest first."""
    return _handovers.get()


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


def enter_tool() -> None:
    """For the rest of a task that does nothing but run one."""
    _is_in_tool.set(True)


def is_in_tool() -> bool:
    """There, what looks like a user's message is a model's, written for a sub-agent."""
    return _is_in_tool.get()
