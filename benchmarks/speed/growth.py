"""The same gates on a large state and on a tenth of it, while each takes a snapshot; restart time and memory."""

import asyncio
import multiprocessing
import os
import time
from argparse import Namespace
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from benchmarks.speed.grown_homes import grown
from benchmarks.speed.http_load import send, settle
from benchmarks.speed.timing import peak_megabytes, percentile_ms
from benchmarks.speed.workload import CALLS_A_SESSION, gate_requests
from wardstream.config.settings import StorageSettings
from wardstream.service.sandbox import Sandbox
from wardstream.streams.embedded.log import SqliteLog

IN_FLIGHT = 4
REQUESTS_A_TURN = 1000


async def snapshot_seq(sandbox: Sandbox) -> int:
    async with SqliteLog(sandbox.home.decision_log) as log:
        return max((snapshot.head.seq for snapshot in await log.snapshots(loaded=0)), default=0)


def measure(calls: list[dict], options: Namespace) -> dict[str, float]:
    sizes = {"small": options.records // 10, "large": options.records}
    latencies: dict[str, list[float]] = {name: [] for name in sizes}
    with ExitStack() as stack:
        homes = {name: stack.enter_context(grown(calls, size)) for name, size in sizes.items()}
        requests = {name: gate_requests(calls, size // CALLS_A_SESSION) for name, size in sizes.items()}
        services = {name: sandbox.serve() for name, sandbox in homes.items()}
        for name, sandbox in homes.items():
            send(sandbox, islice(requests[name], REQUESTS_A_TURN), IN_FLIGHT)
            settle(sandbox)
        before = {name: asyncio.run(snapshot_seq(sandbox)) for name, sandbox in homes.items()}
        for _ in range(0, StorageSettings().snapshot_every * 3 // 2, REQUESTS_A_TURN):
            for name, sandbox in homes.items():
                latencies[name] += send(sandbox, islice(requests[name], REQUESTS_A_TURN), IN_FLIGHT)[1]
        if any(asyncio.run(snapshot_seq(sandbox)) == before[name] for name, sandbox in homes.items()):
            raise RuntimeError("no snapshot was taken during the run")
        p99 = {name: percentile_ms(seconds, 99) for name, seconds in latencies.items()}
        figures = {
            "growth": p99["large"] / p99["small"],
            **{f"growth_{name}_p99_ms": value for name, value in p99.items()},
            "growth_large_longest_ms": max(latencies["large"]) * 1000,
            "embedded_service_mb": peak_megabytes(services["large"].pid),
        }
        for service in services.values():
            service.kill()
            service.wait()
        started = time.perf_counter()
        homes["large"].serve()
        figures["restart_seconds"] = time.perf_counter() - started
        homes["large"].stop()
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            figures["decide_state_mb"] = pool.apply(_deciding_peak, (homes["large"].home.decision_log,))
    return figures


def _deciding_peak(path: Path) -> float:
    """Of a process with a decide worker's imports that loads this state and takes a snapshot of it."""
    import wardstream.streams.kafka.worker  # noqa: F401
    from wardstream.streams.decide.recovery import recover
    from wardstream.streams.decide.snapshots import take_snapshot

    async def load_and_save() -> None:
        async with SqliteLog(path) as log:
            await take_snapshot((await recover(log)).partition)

    asyncio.run(load_and_save())
    return peak_megabytes(os.getpid())
