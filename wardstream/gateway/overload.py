"""Turning requests away, unread, when too many are waiting already."""

from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wardstream.errors import Refusal
from wardstream.streams import metrics
from wardstream.topics import limits

# Each has a line of its own, so that a backlog of scans holds up no action, and neither holds up an operator.
_LINE_OF_PATH = {
    "/v1/classify": "messages",
    **dict.fromkeys(("/v1/gate", "/v1/admit", "/v1/evidence", "/v1/unscanned"), "actions"),
}


@dataclass
class _Line:
    requests: int = 0
    size: int = 0


class Shedding:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._lines = {name: _Line() for name in ("messages", "actions", "others")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        name = _LINE_OF_PATH.get(scope["path"], "others")
        line, size, has_more = self._lines[name], 0, True

        async def receive_within_limits() -> Message:
            nonlocal size, has_more
            if has_more and (line.requests > limits.WAITING_REQUESTS or line.size >= limits.WAITING_SIZE):
                metrics.SHED.labels(name).inc()
                raise Refusal("overloaded", "too many requests are waiting; send this one again in a moment")
            message = await receive()
            has_more, received = message.get("more_body", False), len(message.get("body", b""))
            size += received
            line.size += received
            return message

        line.requests += 1
        try:
            return await self._app(scope, receive_within_limits, send)
        finally:
            line.requests -= 1
            line.size -= size
