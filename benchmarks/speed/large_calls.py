"""One agent's gates while another sends calls of 1 MiB, beside the same gates with nothing else going on."""

import http.client
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count, cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.speed.http_load import send, settle
from benchmarks.speed.timing import percentile_ms
from benchmarks.speed.workload import gate_requests, policy
from devtools.broker import running_broker
from wardstream.service.sandbox import Sandbox
from wardstream.topics.limits import ARGUMENTS_SIZE

ROUNDS = 3
LARGE_AT_ONCE = 16
IDLE_SECONDS = 4
GATE_EVERY_SECONDS = 0.02
SESSIONS = 500


def measure(calls: list[dict], _: object) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        with Sandbox(Path(folder, "embedded"), policy()) as sandbox:
            sandbox.serve()
            figures = compare("embedded", sandbox, calls)
        with running_broker() as broker:
            section = {"bootstrap_servers": broker.address, "partitions": 1}
            with Sandbox(Path(folder, "kafka"), policy() | {"kafka": section}) as sandbox:
                sandbox.run("topics", "create").check_returncode()
                for role in ("classify", "decide"):
                    sandbox.start("worker", "--role", role)
                sandbox.serve()
                return figures | compare("kafka", sandbox, calls)


def compare(runtime: str, sandbox: Sandbox, calls: list[dict]) -> dict[str, float]:
    requests, large = gate_requests(calls, SESSIONS), gate_requests(large_calls(calls), 1, "large")
    send(sandbox, islice(requests, 2 * SESSIONS), 4)
    idle, beside = [], []
    for _ in range(ROUNDS):
        settle(sandbox)
        end = time.monotonic() + IDLE_SECONDS
        idle += paced_gates(sandbox, requests, lambda end=end: time.monotonic() < end)
        # In a process of its own, or encoding them would hold up the gates on this side.
        sender = multiprocessing.get_context("fork").Process(
            target=send, args=(sandbox, [*islice(large, LARGE_AT_ONCE)], LARGE_AT_ONCE)
        )
        sender.start()
        beside += paced_gates(sandbox, requests, sender.is_alive)
        if sender.exitcode:
            raise RuntimeError("a large call got no verdict")
    return {
        f"{runtime}_beside_large_calls": percentile_ms(beside, 95) / percentile_ms(idle, 95),
        f"{runtime}_idle_p95_ms": percentile_ms(idle, 95),
        f"{runtime}_beside_large_calls_p95_ms": percentile_ms(beside, 95),
        f"{runtime}_beside_large_calls_slowest_ms": max(beside) * 1000,
    }


def large_calls(calls: list[dict]) -> list[dict]:
    """A file, a command, a mail and a table, each filled from the workload."""
    commands = [call["arguments"]["command"] for call in calls if call["tool"] == "Bash"]
    others = [call["arguments"] for call in calls if call["tool"] != "Bash"]
    script, text = "\n".join(filling(commands)), "\n".join(filling([*map(json.dumps, others)]))
    places = {"workspace": "/project", "cwd": "/project"}
    return [
        {"tool": "Write", "arguments": {"file_path": "/project/notes.txt", "content": text}, **places},
        {"tool": "Bash", "arguments": {"command": script}, **places},
        {"tool": "send_email", "arguments": {"recipients": ["bob@example.org"], "body": text}},
        {"tool": "import_rows", "arguments": {"rows": filling(others)}},
    ]


def filling(values: list) -> list:
    room, taken = ARGUMENTS_SIZE - 1024, []
    for value in cycle(values):
        if (room := room - len(json.dumps(value, separators=(",", ":"))) - 1) < 0:
            break
        taken.append(value)
    return taken


def paced_gates(sandbox: Sandbox, requests: Iterator[dict], goes_on: Callable[[], bool]) -> list[float]:
    """A gate that had to wait for the one before counts from when it was due, so a stall counts at its length."""
    headers, seconds = {"Authorization": f"Bearer {sandbox.token('agent')}"}, []
    with closing(http.client.HTTPConnection(urlsplit(sandbox.url).netloc)) as connection:
        for due in count(time.perf_counter(), GATE_EVERY_SECONDS):
            began = due
            if (early := due - time.perf_counter()) > 0:
                if not goes_on():
                    break
                time.sleep(early)
                began = time.perf_counter()
            connection.request("POST", "/v1/gate", json.dumps(next(requests)).encode(), headers)
            if b'"replayed":false' not in (reply := connection.getresponse().read()):
                raise RuntimeError(f"no new verdict: {reply!r}")
            seconds.append(time.perf_counter() - began)
    return seconds
