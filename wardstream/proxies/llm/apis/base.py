"""What the proxy needs of an API."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple, Protocol

from wardstream.errors import Refusal
from wardstream.proxies.llm.sse import COMMENT, Event
from wardstream.proxies.llm.turns import Turn
from wardstream.topics.encoding import Json, to_json

TEXT_INPUT: Json = {"properties": {"input": {"type": "string"}}}
"""The schema of a custom tool, whose one free text is judged under that name."""


class Call(NamedTuple):
    kind: str
    id: str
    tool: str
    arguments: Json | str | None
    """A string is JSON that is still to be read. None if the call is unfinished."""


class Refused(NamedTuple):
    kind: str
    id: str
    notice: str


class Judge(Protocol):
    async def notices(self, calls: Sequence[Call]) -> list[str | None]:
        """For each call, None if it may run, or else what the client is told in its place."""

    def note_streamed(self, place: object, text: str) -> None:
        """A piece of the answer has gone out. Those of one place make one text."""

    def note_stored(self, stored_as: str) -> None:
        """The provider keeps this reply, and a later request may go on from it by that id."""


class Api(ABC):
    text_type = "text"
    keep_alive = COMMENT

    @abstractmethod
    def read(self, request: Json) -> Turn: ...

    def mend(self, request: Json, refused: Sequence[Refused]) -> bool:
        """Make a request that follows refusals valid to the provider, which may have kept those calls.

        Returns whether the request has changed.
        """
        return False

    @abstractmethod
    def answers_in(self, reply: Json) -> list[tuple[Json, str]]:
        """Where the text that is meant for the user may stand: each object, and its key."""

    @abstractmethod
    async def judge_reply(self, request: Json, reply: Json, judge: Judge) -> bool:
        """Put a notice in the place of each refused call. Returns whether the reply has changed."""

    @abstractmethod
    def judge_stream(self, request: Json, events: AsyncIterator[Event], judge: Judge) -> AsyncIterator[Event]:
        """No part of a call comes out before its verdict, and then only what was judged."""

    def error(self, status: int, code: str, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def error_event(self, status: int, code: str, message: str) -> Event:
        return Event(to_json(self.error(status, code, message)))


def broken_off() -> Refusal:
    return Refusal("invalid_request", "the stream ended before a tool call was finished")


def qualified(group: str, name: str) -> str:
    """As an MCP server's tools are named, so that two groups' tools of one name have a profile each."""
    return f"{group.rstrip('_')}__{name}" if group else name
