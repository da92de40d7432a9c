"""Sending gate requests to a real service."""

import asyncio
import json
import re
import time
import urllib.request
from collections.abc import Iterable
from contextlib import closing
from urllib.parse import urlsplit

import uvloop

from wardstream.service.sandbox import Sandbox

_LENGTH = re.compile(rb"content-length: (\d+)")


def send(sandbox: Sandbox, requests: Iterable[dict], in_flight: int) -> tuple[float, list[float]]:
    """The seconds that all took, and each. The sender shares the machine, so it does as little as it can."""
    url = urlsplit(sandbox.url)
    head = (
        f"POST /v1/gate HTTP/1.1\r\nHost: {url.netloc}\r\nAuthorization: Bearer {sandbox.token('agent')}\r\n"
    )
    bodies = map(json.dumps, requests)
    messages = iter([f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode() for body in bodies])
    each = []

    async def caller() -> None:
        reader, writer = await asyncio.open_connection(url.hostname, url.port)
        with closing(writer):
            for message in messages:
                started = time.perf_counter()
                writer.write(message)
                length = _LENGTH.search(await reader.readuntil(b"\r\n\r\n"))[1]
                reply = await reader.readexactly(int(length))
                each.append(time.perf_counter() - started)
                if b'"replayed":false' not in reply:
                    raise RuntimeError(f"no new verdict: {reply!r}")

    async def run() -> float:
        started = time.perf_counter()
        await asyncio.gather(*(caller() for _ in range(in_flight)))
        return time.perf_counter() - started

    return uvloop.run(run()), each


def sink_lag(sandbox: Sandbox) -> int:
    request = urllib.request.Request(f"{sandbox.url}/v1/trail")
    request.add_header("Authorization", f"Bearer {sandbox.token('admin')}")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return sum(chain["records"] - (chain["archived"] or 0) for chain in json.load(response)["chains"])


def settle(sandbox: Sandbox) -> int:
    """The sink's lag now. It returns when there is none, so that the sink takes nothing from the peer's turn."""
    lag = sink_lag(sandbox)
    while sink_lag(sandbox) > 0:
        time.sleep(0.2)
    return lag
