"""Sending gate requests to a real service."""

import asyncio
import json
import time
import urllib.request
from collections.abc import Iterable

import aiohttp
import uvloop

from wardstream.cli.sandbox import Sandbox


def send(sandbox: Sandbox, requests: Iterable[dict], in_flight: int) -> tuple[float, list[float]]:
    """The seconds that all took, and each. Bodies are made beforehand, since the sender shares the machine."""
    bodies = iter([json.dumps(request).encode() for request in requests])
    url, each = f"{sandbox.url}/v1/gate", []

    async def caller(http: aiohttp.ClientSession) -> None:
        for body in bodies:
            started = time.perf_counter()
            async with http.post(url, data=body) as response:
                reply = await response.read()
            each.append(time.perf_counter() - started)
            if b'"replayed":false' not in reply:
                raise RuntimeError(f"no new verdict: {reply!r}")

    async def run() -> float:
        async with aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {sandbox.token('agent')}"}
        ) as http:
            started = time.perf_counter()
            await asyncio.gather(*(caller(http) for _ in range(in_flight)))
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
