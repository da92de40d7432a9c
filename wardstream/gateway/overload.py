"""Turning requests away, unread, when too many are waiting already.

A request waits in its line from when all of it has come. Until then it takes up only the bytes that it has sent,
and gives those up to a newer one, so that clients who stall lock nobody out.
"""

import asyncio
import time
from dataclasses import dataclass, field

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wardstream.errors import Refusal
from wardstream.gateway.exchange import respond_with_refusal
from wardstream.streams import metrics
from wardstream.topics import limits
from wardstream.topics.kinds import KINDS
from wardstream.topics.names import Topic

SMALL_BODY = 16 << 10
"""So much is taken however full the line is of bytes, since the count of connections bounds it."""
UPLOAD_SECONDS = 1.0
"""A body that has taken longer makes way. Were any to, many at once would keep each other from finishing."""

# Each has a line of its own, so that a backlog of scans holds up no action, and neither holds up an operator.
_LINE_OF_POST = {
    "/v1/classify": "messages",
    "/v1/gate": "actions",
    **{
        asked.route.path: "actions"
        for kind in KINDS
        if (asked := kind.asked) and asked.route and Topic.ACTIONS in asked.topics
    },
}


@dataclass
class _Line:
    name: str
    requests: int = 0
    size: int = 0
    uploads: "dict[_Place, asyncio.Timeout]" = field(default_factory=dict)
    """The large bodies that are waited for just now."""

    def refusal(self) -> Refusal:
        metrics.SHED.labels(self.name).inc()
        return Refusal("overloaded", "too many requests are waiting; send this one again in a moment")

    def has_room(self) -> bool:
        """Made, if need be, at the cost of the slowest uploads."""
        while self.size >= limits.WAITING_SIZE and self.uploads:
            slowest = min(self.uploads, key=lambda place: place.began)
            if time.monotonic() - slowest.began < UPLOAD_SECONDS:
                break
            self.uploads.pop(slowest).reschedule(0)
            slowest.leave()
        return self.size < limits.WAITING_SIZE


class _Place:
    def __init__(self, line: _Line, receive: Receive) -> None:
        self.began = time.monotonic()
        self._line = line
        self._receive = receive
        self._size = 0
        self._is_waiting = False

    def join(self) -> None:
        if self._line.requests >= limits.WAITING_REQUESTS:
            raise self._line.refusal()
        self._line.requests += 1
        self._is_waiting = True

    def leave(self) -> None:
        self._line.requests -= self._is_waiting
        self._line.size -= self._size
        self._is_waiting, self._size = False, 0

    async def receive(self) -> Message:
        if self._is_waiting:
            return await self._receive()
        message = await (self._receive_or_make_way() if self._size > SMALL_BODY else self._receive())
        received = len(message.get("body", b""))
        if self._size + received > SMALL_BODY and not self._line.has_room():
            raise self._line.refusal()
        self._size += received
        self._line.size += received
        if not message.get("more_body", False):
            self.join()
        return message

    async def _receive_or_make_way(self) -> Message:
        try:
            async with asyncio.timeout(None) as self._line.uploads[self]:
                message = await self._receive()
        except TimeoutError:
            raise self._line.refusal() from None
        finally:
            has_made_way = self._line.uploads.pop(self, None) is None
        if has_made_way:
            raise self._line.refusal()
        return message


class Shedding:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._lines = {name: _Line(name) for name in ("messages", "actions", "polls", "others")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if scope["method"] == "POST":
            place = _Place(self._lines[_LINE_OF_POST.get(path, "others")], receive)
        elif path.startswith("/v1/") and path != "/v1/health":
            place = _Place(self._lines["polls" if path.startswith("/v1/approvals/") else "others"], receive)
            try:
                place.join()
            except Refusal as refusal:
                return await respond_with_refusal(refusal)(scope, receive, send)
        else:
            return await self._app(scope, receive, send)
        try:
            return await self._app(scope, place.receive, send)
        finally:
            place.leave()
