"""Serving an ASGI app on a socket."""

import asyncio
import logging
import resource
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from wardstream.errors import WardstreamError
from wardstream.listening.connections import Connection, Connections
from wardstream.topics import limits

logger = logging.getLogger(__name__)

DRAIN_SECONDS = 5


class Server(uvicorn.Server):
    """Set `should_exit` to have it finish what it holds, and stop."""

    def __init__(self, app: ASGIApp, most_connections: int) -> None:
        self._connections = Connections(_affordable(most_connections))
        protocol: Any = partial(Connection, self._connections)
        settings = uvicorn.Config(
            app,
            http=protocol,
            ws="none",  # An upgraded connection would leave the limits behind.
            log_config=None,
            access_log=False,
            lifespan="off",
            server_header=False,
            timeout_keep_alive=limits.IDLE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(settings)

    async def answer_on(self, listener: socket.socket) -> None:
        sweeping = asyncio.create_task(self._connections.sweep_for_ever())
        try:
            await self.serve([listener])
        finally:
            sweeping.cancel()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # uvicorn would raise the signal again on its way out, before the log and the archive are closed.
        yield


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise WardstreamError(
            f"cannot listen on {host}:{port}: {str(error.strerror).partition(' (')[0]}"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _affordable(connections: int) -> int:
    """Clients get half of the file descriptors at most, so that the log and the archive never lack one."""
    wanted = 2 * connections
    allowed, ceiling = (
        wanted if limit == resource.RLIM_INFINITY else min(limit, wanted)
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if allowed < ceiling:
        with suppress(OSError, ValueError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (ceiling, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
            )
            allowed = ceiling
    if allowed < wanted:
        logger.warning(
            "only %d connections can be open, not %d: raise the limit on open files to %d",
            allowed // 2,
            connections,
            wanted,
        )
    return allowed // 2
