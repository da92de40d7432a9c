"""The embedded service over HTTP, beside ClawStrike's in-process `gate`; and gates while long texts are scanned."""

import json
import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from benchmarks.speed.http_load import send, settle
from benchmarks.speed.peer_processes import asking, environment, python_3_12
from benchmarks.speed.timing import CpuMeter, median_ratio, percentile_ms
from benchmarks.speed.workload import gate_requests, policy
from wardstream.client import Client
from wardstream.service.sandbox import Sandbox
from wardstream.topics.limits import TEXT_SIZE

IN_FLIGHT = 32
ROUNDS = 5
REQUESTS_A_ROUND = 6000
PEERS_REQUESTS_A_ROUND = 1000
SESSIONS = 500


def as_clawstrike_takes_it(request: dict, tools: dict) -> dict:
    return {
        "action_description": json.dumps(request["arguments"]),
        "action_type": tools.get(request["tool"], {}).get("action_type", "shell_exec"),
        "session_id": request["session_id"],
        "source_id": "owner",
        "channel_type": "owner_dm",
    }


def measure(calls: list[dict], _: object) -> dict[str, float]:
    needs = [
        "--no-warn-conflicts",
        "aiosqlite",
        "fastmcp>=3.0.1,<4",
        "pydantic",
        "pyyaml",
        "structlog",
        "typer",
    ]
    python = environment("clawstrike", python_3_12(), ["--no-deps", "clawstrike==0.1.0"], needs)
    requests, tools = gate_requests(calls, SESSIONS), policy()["tools"]
    rates, peers_rates, lags, latencies, peers_failures = [], [], [], [], 0
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder, "home"), policy()) as sandbox,
        asking(python, "clawstrike_gate.py", f"{folder}/clawstrike.db") as ask,
    ):
        meter = CpuMeter({"embedded": sandbox.serve().pid})
        send(sandbox, islice(requests, SESSIONS), IN_FLIGHT)
        for _ in range(ROUNDS):
            settle(sandbox)
            some = [as_clawstrike_takes_it(one, tools) for one in islice(requests, PEERS_REQUESTS_A_ROUND)]
            theirs = ask({"calls": some, "in_flight": IN_FLIGHT})
            peers_rates.append(theirs["verdicts"] / theirs["seconds"])
            peers_failures += theirs["failures"]
            with meter.counting(REQUESTS_A_ROUND, "embedded"):
                seconds, each = send(sandbox, islice(requests, REQUESTS_A_ROUND), IN_FLIGHT)
                lags.append(settle(sandbox))
            rates.append(len(each) / seconds)
            latencies += each
        return {
            "embedded_throughput": median_ratio(rates, peers_rates),
            "embedded_verdicts_a_second": statistics.median(rates),
            "clawstrike_verdicts_a_second": statistics.median(peers_rates),
            "clawstrike_locked_out": peers_failures,
            "embedded_loaded_p99_ms": percentile_ms(latencies, 99),
            "embedded_sink_lag_records": max(lags),
            **meter.figures(),
            **beside_long_scans(sandbox, requests, calls),
        }


def beside_long_scans(sandbox: Sandbox, requests: Iterator[dict], calls: list[dict]) -> dict[str, float]:
    _, alone = send(sandbox, islice(requests, 1000), 1)
    text = "\n".join(json.dumps(call["arguments"]) for call in calls * 4)[: TEXT_SIZE - 8]
    meanwhile: list[float] = []
    with Client(sandbox.url, sandbox.token("agent")) as client, ThreadPoolExecutor() as threads:
        scans = [
            threads.submit(client.classify, f"{number} {text}", session_id="long", channel_type="tool_result")
            for number in range(2)
        ]
        while not all(scan.done() for scan in scans):
            meanwhile += send(sandbox, islice(requests, 50), 1)[1]
        for scan in scans:
            scan.result()
    return {
        f"embedded_{name}_p{percent}_ms": percentile_ms(seconds, percent)
        for name, seconds in (("gate", alone), ("gate_while_scanning", meanwhile))
        for percent in (50, 99)
    }
