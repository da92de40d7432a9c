"""The ways to reach a server."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from wardstream.topics.encoding import Json


class Server(Protocol):
    async def send(self, message: Json) -> None: ...

    def lines(self) -> AsyncIterator[bytes]:
        """Each should be a message. When there are no more, it raises a `WardstreamError` that says why."""


SchemaOf = Callable[[str], object]
"""A tool's `inputSchema`, by its name."""

Connect = Callable[[SchemaOf], AbstractAsyncContextManager[Server]]
