"""The server's side of the relay: it starts the server, and pairs each answer with a request that was sent."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from wardstream.errors import WardstreamError
from wardstream.proxies.mcp.messages import BadMessage, Id, read_message
from wardstream.proxies.mcp.servers import Connect, SchemaOf, Server
from wardstream.topics.encoding import Json

logger = logging.getLogger(__name__)


class Connection:
    def __init__(
        self, connect: Connect, schema_of: SchemaOf, hear: Callable[[Json], Awaitable[None]]
    ) -> None:
        """`hear` takes the server's own requests and notifications. No later answer overtakes it."""
        self._connect, self._schema_of, self._hear = connect, schema_of, hear
        self._server: Server | None = None
        self._running: asyncio.Task[None] | None = None
        self._has_tried = asyncio.Event()
        self._waiting: dict[Id, asyncio.Future[Json | WardstreamError]] = {}
        self.ended: asyncio.Future[WardstreamError] = asyncio.get_running_loop().create_future()

    @property
    def is_open(self) -> bool:
        return self._server is not None

    async def open(self) -> None:
        self._running = self._running or asyncio.create_task(self._run())
        await self._has_tried.wait()

    async def close(self) -> None:
        if self._running is not None:
            if not self.ended.done():  # Or it is closing already.
                self._running.cancel()
            await asyncio.wait([self._running])

    def is_waiting_for(self, id: Id) -> bool:
        return id in self._waiting

    async def send(self, message: Json) -> None:
        if self._server is None:
            raise self.ended.result() if self.ended.done() else WardstreamError("the server has not started")
        await self._server.send(message)

    async def ask(self, request: Json) -> Json:
        answer: asyncio.Future[Json | WardstreamError] = asyncio.Future()
        self._waiting[request["id"]] = answer
        try:
            await self.send(request)
            if isinstance(outcome := await answer, WardstreamError):
                raise outcome
            return outcome
        finally:
            if self._waiting.get(request["id"]) is answer:
                del self._waiting[request["id"]]

    async def _run(self) -> None:
        try:
            async with self._connect(self._schema_of) as server:
                self._server = server
                self._has_tried.set()
                try:
                    async for line in server.lines():
                        await self._take(line)
                except WardstreamError as cause:
                    self._end(cause)
        except WardstreamError as cause:
            self._end(cause)
        except Exception as error:
            logger.exception("the connection to the server failed")
            self._end(WardstreamError(f"the connection to the server failed ({type(error).__name__})"))

    async def _take(self, line: bytes) -> None:
        try:
            message = read_message(line)
        except BadMessage as fault:
            logger.warning("a line from the server is dropped: %s", fault)
            self._settle(fault.id, WardstreamError(f"the server's answer is not valid: {fault}"))
            return
        if "method" in message:
            await self._hear(message)
        else:
            self._settle(message.get("id"), message)

    def _settle(self, id: Id | None, outcome: Json | WardstreamError) -> None:
        """An answer to what was not asked, such as a call that is still held, goes nowhere."""
        if id is not None and (answer := self._waiting.pop(id, None)) and not answer.done():
            answer.set_result(outcome)

    def _end(self, cause: WardstreamError) -> None:
        self._server = None
        self._has_tried.set()
        with suppress(asyncio.InvalidStateError):
            self.ended.set_result(cause)
        for id in [*self._waiting]:
            self._settle(id, cause)
