"""Whom a command asks: the service that WARDSTREAM_URL names, or else its home, through the local transport."""

import asyncio
import math
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wardstream.cli.options.config import latest_config
from wardstream.client.asynchronous import AsyncClient, OperatorTransport, Transport
from wardstream.client.http import HttpTransport, require_listener, service_url
from wardstream.home import Home
from wardstream.topics.encoding import Json

if TYPE_CHECKING:
    from wardstream.service.local.transport import LocalTransport

OPERATOR_SECONDS = 120
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def is_service_named() -> bool:
    return bool(os.environ.get("WARDSTREAM_URL"))


def is_another_service_named(home: Home) -> bool:
    if not is_service_named():
        return False
    if not home.service_url.exists():
        return True
    named, own = urlsplit(service_url()), urlsplit(home.service_url.read_text().strip())
    return named.port != own.port or named.hostname not in (own.hostname, *_LOOPBACK)


def _local(
    http: HttpTransport, turn_seconds: float | None = None, hold_seconds: float = 0
) -> "LocalTransport":
    from wardstream.service.local.transport import LocalTransport

    return LocalTransport(
        Home.from_environment(), latest_config, http, turn_seconds=turn_seconds, hold_seconds=hold_seconds
    )


async def agent_transport(
    http: HttpTransport, *, turn_seconds: float | None = None, hold_seconds: float = 0
) -> Transport:
    """One that uses `http` whenever there is a service to talk to."""
    return http if is_service_named() else await _local(http, turn_seconds, hold_seconds).for_agent()


async def agent_client(
    verdict_seconds: float | None = None, *, turn_seconds: float | None = None, hold_seconds: float = 0
) -> AsyncClient:
    if is_service_named():
        require_listener()
    transport = await agent_transport(HttpTransport(), turn_seconds=turn_seconds, hold_seconds=hold_seconds)
    return AsyncClient(transport=transport, timeout=verdict_seconds)


@asynccontextmanager
async def operator_calls() -> AsyncIterator[Callable[[str, str, Json | None], Awaitable[Json]]]:
    """Each takes a method, a path and a body. With no service they share one turn, and so one reading of the log."""
    http = HttpTransport(token_file="admin")
    if is_service_named():
        require_listener()
    transport: OperatorTransport = http if is_service_named() else _local(http, hold_seconds=math.inf)
    async with aclosing(transport):
        yield partial(transport.call, seconds=OPERATOR_SECONDS)


def call_as_operator(method: str, path: str, body: Json | None = None) -> Json:
    async def call_once() -> Json:
        async with operator_calls() as call:
            return await call(method, path, body)

    return asyncio.run(call_once())


def trail_lines(method: str, path: str, body: Json | None = None) -> Iterator[Json]:
    """A streamed answer, a page in memory at a time. A home's trail is read even if its named service is down."""
    http = HttpTransport(token_file="admin")
    transport: OperatorTransport = http if is_another_service_named(Home.from_environment()) else _local(http)
    pages = transport.pages(method, path, body)
    closing = AsyncExitStack()
    closing.push_async_callback(transport.aclose)
    closing.push_async_callback(pages.aclose)

    async def next_page() -> list[Json] | None:
        return await anext(pages, None)

    with asyncio.Runner() as runner:
        try:
            while (page := runner.run(next_page())) is not None:
                yield from page
        finally:
            runner.run(closing.aclose())
