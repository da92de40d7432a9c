"""The same gates on a large state and on a tenth of it, while each takes a snapshot.

Then a restart, the decide stage's memory, a `gate` with no service, and gates during an erasure.
"""

import asyncio
import json
import multiprocessing
import os
import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from benchmarks.speed.grown_homes import grown
from benchmarks.speed.http_load import send, settle
from benchmarks.speed.timing import median_ratio, peak_megabytes, percentile_ms
from benchmarks.speed.trail import run
from benchmarks.speed.workload import CALLS_A_SESSION, gate_requests
from wardstream.config.settings import StorageSettings
from wardstream.service.sandbox import Sandbox
from wardstream.streams.embedded.log import SqliteLog

IN_FLIGHT = 4
REQUESTS_A_TURN = 1000
ONE_SHOTS = 5


async def snapshot_seq(sandbox: Sandbox) -> int:
    async with SqliteLog(sandbox.home.decision_log) as log:
        return max((snapshot.head.seq for snapshot in await log.snapshots(loaded=0)), default=0)


def measure(calls: list[dict], options: Namespace) -> dict[str, float]:
    sizes = {"small": options.records // 10, "large": options.records}
    latencies: dict[str, list[float]] = {name: [] for name in sizes}
    with ExitStack() as stack:
        homes = {
            name: stack.enter_context(grown(calls, size, is_condensed=options.condensed))
            for name, size in sizes.items()
        }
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
        figures |= _decide_memory(homes) | _one_shot(homes)
        figures["erasure_longest_ms"] = _slowest_during_erasure(homes["large"], requests["large"]) * 1000
    return figures


def _decide_memory(homes: dict[str, Sandbox]) -> dict[str, float]:
    peaks = {}
    for name, sandbox in homes.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peaks[name] = pool.apply(_deciding_peak, (sandbox.home.decision_log,))
    return {
        "decide_state_mb": peaks["large"],
        "decide_state_small_mb": peaks["small"],
        "memory_growth": peaks["large"] / peaks["small"],
    }


def _one_shot(homes: dict[str, Sandbox]) -> dict[str, float]:
    """The first is left out. It folds all since the service's last snapshot, however large the state is."""
    call = json.dumps({"agent_id": "bench", "session_id": "session-1", "action_type": "read"})
    turns = [[run(one, "gate", "--json", call) for one in homes.values()] for _ in range(1 + ONE_SHOTS)]
    (small_seconds, small_mb), (seconds, megabytes) = (
        zip(*runs, strict=True) for runs in zip(*turns[1:], strict=True)
    )
    return {
        "one_shot_time": median_ratio(seconds, small_seconds),
        "one_shot_memory": median_ratio(megabytes, small_mb),
        "one_shot_large_seconds": statistics.median(seconds),
        "one_shot_large_mb": statistics.median(megabytes),
    }


def _slowest_during_erasure(sandbox: Sandbox, requests: Iterator[dict]) -> float:
    sandbox.serve()
    send(sandbox, islice(requests, REQUESTS_A_TURN), IN_FLIGHT)
    settle(sandbox)
    erasing, seconds = sandbox.start("erase", "--session", "session-7", "--reason", "a benchmark"), []
    while erasing.poll() is None:
        seconds += send(sandbox, islice(requests, 50), 1)[1]
    if erasing.returncode:
        raise RuntimeError(f"the erasure failed: {sandbox.output.read_text()[-2000:]}")
    return max(seconds)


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
