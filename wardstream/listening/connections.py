"""What one client may make the server hold, and for how long.

uvicorn's httptools protocol keeps a head of any size, queues any number of pipelined requests, and has no timer
but the one between requests, which any byte cancels.
"""

import asyncio
import time
from collections import OrderedDict
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import to_json

SWEEP_SECONDS = 1.0

_LARGE_HEAD = Refusal(
    "headers_too_large",
    f"the request line and headers are over the limit of {limits.HEAD_SIZE:,} bytes or {limits.HEADER_COUNT} headers",
)
_STALLED = Refusal("request_timeout", "the request stalled, or came too slowly")
_CROWDED = Refusal("overloaded", "too many connections are open; send this again in a moment")
_LONG_PIPELINE = Refusal("overloaded", f"over {limits.PIPELINED_REQUESTS} requests wait on this connection")
_NOT_HTTP = Refusal("invalid_http", "this is not a valid HTTP request")


class Connections:
    """Those of one listener. When it is full, the one that has kept it waiting longest makes way."""

    def __init__(self, capacity: int) -> None:
        self.now = 0.0
        """In seconds that the server was running, since a pause of its own is no client's fault."""
        self._capacity = capacity
        self._open: set[Connection] = set()
        self._waited_for: OrderedDict[Connection, None] = OrderedDict()

    def add(self, connection: "Connection") -> None:
        self._open.add(connection)
        self._waited_for[connection] = None
        if len(self._open) > self._capacity:
            next(iter(self._waited_for)).drop(_CROWDED)

    def remove(self, connection: "Connection") -> None:
        self._open.discard(connection)
        self._waited_for.pop(connection, None)

    def note_turn(self, connection: "Connection", *, is_clients: bool) -> None:
        self._waited_for.pop(connection, None)
        if is_clients and connection in self._open:
            self._waited_for[connection] = None

    async def sweep_for_ever(self) -> None:
        while True:
            began = time.monotonic()
            await asyncio.sleep(SWEEP_SECONDS)
            self.now += min(time.monotonic() - began, 2 * SWEEP_SECONDS)
            for connection in list(self._waited_for):
                connection.drop_if_overdue()


class Connection(HttpToolsProtocol):
    def __init__(self, connections: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._all = connections
        self._answering: RequestResponseCycle | None = None
        self._refusal = _NOT_HTTP
        self._is_arriving = False
        self._has_head = False
        self._framing = 0
        """Bytes in a row that are not body: a head, or the extensions and trailers of chunks."""
        self._deadline = connections.now + limits.STALL_SECONDS
        self._unsent = 0

    def drop(self, refusal: Refusal) -> None:
        """At once: an orderly close would wait for the client to read."""
        answering = self._answering
        is_between_replies = (
            answering is None or answering.response_complete or not answering.response_started
        )
        is_answered = self._has_head and self.cycle.response_started
        is_owed = (self._is_arriving and not is_answered) or answering is None
        if is_owed and is_between_replies and not self.pipeline and not self.transport.is_closing():
            self.transport.write(_as_response(refusal))
        self._end()
        self.transport.abort()

    def drop_if_overdue(self) -> None:
        if unsent := self.transport.get_write_buffer_size():
            if unsent != self._unsent:
                # A streamed answer may be going to a pager.
                is_streamed = self._answering is not None and self._answering.chunked_encoding
                self._allow(limits.STREAM_STALL_SECONDS if is_streamed else limits.STALL_SECONDS)
        elif self._unsent:
            self._wait_anew()
        self._unsent = unsent
        if self._all.now >= self._deadline:
            self.drop(_STALLED)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._all.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # In parts, since httptools says nothing of a header until it holds all of it.
        while data and not self.transport.is_closing():
            room = limits.HEAD_SIZE - self._framing
            part, data = data[:room], data[room:]
            self._framing += len(part)
            super().data_received(part)
            if self._framing >= limits.HEAD_SIZE:
                self.drop(_LARGE_HEAD)

    def send_400_response(self, msg: str) -> None:
        """uvicorn calls it for whatever the parser or one of its callbacks raises."""
        self.drop(self._refusal)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_arriving, self._has_head = True, False
        if self._answering is not None and not self._unsent:
            self._allow(limits.STALL_SECONDS)

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._has_head:
            return  # A trailer, which uvicorn would add to the headers of a request that is under way.
        if len(self.headers) >= limits.HEADER_COUNT:
            self._stop_parsing(_LARGE_HEAD)
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= limits.PIPELINED_REQUESTS:
            self._stop_parsing(_LONG_PIPELINE)
        super().on_headers_complete()
        self._framing, self._has_head = 0, True

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._framing = 0
        if not self.cycle.response_complete:
            earned = self._deadline + len(body) / limits.SLOWEST_BYTES_A_SECOND
            self._deadline = min(earned, self._all.now + limits.STALL_SECONDS)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._framing, self._is_arriving, self._has_head = 0, False, False
        self._note_turn()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._wait_anew()
        self._note_turn()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._note_turn()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._unsent = 0
        self._wait_anew()
        self._note_turn()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        super()._start_asgi_task(cycle, app)

    def _note_turn(self) -> None:
        answering = self._answering
        is_working = answering is not None and not (answering.more_body or answering.response_complete)
        self._all.note_turn(self, is_clients=self.flow.write_paused or not is_working)

    def _wait_anew(self) -> None:
        self._allow(limits.STALL_SECONDS if self._is_arriving else limits.IDLE_SECONDS)

    def _allow(self, seconds: float) -> None:
        self._deadline = self._all.now + seconds

    def _stop_parsing(self, refusal: Refusal) -> None:
        self._refusal = refusal
        raise ValueError(refusal.message)

    def _end(self) -> None:
        self._all.remove(self)
        self.pipeline.clear()
        # uvicorn tells only the last request that it parsed, which in a pipeline is not the one that runs.
        if self._answering is not None and not self._answering.response_complete:
            self._answering.disconnected = True
            self._answering.message_event.set()


def _as_response(refusal: Refusal) -> bytes:
    body = to_json({"error": refusal.as_json()})
    head = (
        f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}\r\ncontent-type: application/json\r\n"
        f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
    )
    return head.encode() + body
