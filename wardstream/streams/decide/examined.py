"""The ordered stage examines no large call itself. It says what it needs, and takes the event again later."""

from collections.abc import Sequence
from typing import NamedTuple

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.settings import CallSettings
from wardstream.streams.pool.sizes import EXAMINED_INLINE, is_larger
from wardstream.topics.requests import GateRequest


class Wanted(NamedTuple):
    request: GateRequest
    settings: CallSettings


class Postponed(Exception):
    """In place of a reply. Nothing of the event is recorded or changed yet."""

    def __init__(self, wanted: Wanted | None = None) -> None:
        self.wanted = wanted
        """None if it only waits for an earlier event of its agent."""


Examined = Sequence[tuple[Wanted, Call]]


def is_small(request: GateRequest) -> bool:
    return not is_larger(EXAMINED_INLINE, request.arguments, request.action_description, request.caller)


def call_from(examined: Examined, wanted: Wanted) -> Call:
    """One that was examined under another policy or profile does not count."""
    for made_for, call in examined:
        if made_for == wanted:
            return call
    raise Postponed(wanted)
