"""From the command's flags to a running relay."""

import asyncio
import os
import re
import signal
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from wardstream.client.http import HttpTransport
from wardstream.errors import WardstreamError
from wardstream.hosts.wrapped_servers import HEADER_VARIABLE
from wardstream.proxies.mcp.relay import Relay, Settings
from wardstream.proxies.mcp.servers import Connect
from wardstream.proxies.mcp.servers.child import started
from wardstream.proxies.mcp.streams import StandardStreams
from wardstream.topics.encoding import Json

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):([\t -~]*)", re.ASCII)


def server_of(command: Sequence[str], url: str | None, headers: Sequence[str]) -> tuple[Json, Connect]:
    """Its entry for admission, and the way to it."""
    if url is None:
        # A server's own settings, such as its registry, bear on where its advisories are looked up.
        entry = {"command": command[0], "args": list(command[1:]), "env": dict(os.environ)}
        return entry, lambda _: started(command)
    from wardstream.proxies.mcp.servers.remote import connected

    lines = [line for name, line in sorted(os.environ.items()) if name.startswith(HEADER_VARIABLE)]
    found = [_HEADER.fullmatch(line) for line in (*lines, *headers)]
    if not all(found):
        raise WardstreamError("a header must look like 'Name: value', in ASCII")
    return {"url": url}, partial(connected, url, {one[1]: one[2].strip() for one in found if one})


async def serve(settings: Settings, connect: Connect, service: HttpTransport) -> None:
    """On this process's standard streams, until either side leaves or the process is told to stop."""
    relaying = asyncio.create_task(Relay(settings, StandardStreams(), connect, service).run())

    def stop() -> None:
        if not relaying.cancelling():  # A second signal must not cut short the ending of the server.
            relaying.cancel()

    with suppress(NotImplementedError, AttributeError):  # On Windows, where Ctrl-C cancels this task.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        with suppress(asyncio.CancelledError):
            await relaying
    finally:
        await service.aclose()
