"""How long each list and lookup takes through a running service, with a million records. Each should take under 1 s.

python -m benchmarks.lookups [--records N]
"""

import argparse
import json
import shutil
import statistics
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.memory import home_of
from benchmarks.speed.timing import cpu_seconds
from wardstream.service.sandbox import Sandbox

RUNS = 5
TARGET_SECONDS = 1.0
SEARCH = "/v1/records/search"
LISTS = ("approvals", "sessions?order=recent", "sessions?find=s7", "contacts", "receivers", "holds", "trail")


def ask(http: httpx.Client, path: str, body: dict | None) -> list[dict]:
    answer = http.request("GET" if body is None else "POST", path, json=body).raise_for_status()
    lines = [json.loads(line) for line in answer.text.splitlines()]
    if "error" in lines[-1]:
        raise RuntimeError(lines[-1]["error"])
    return lines


def requests_for(http: httpx.Client, records: int) -> dict[str, tuple[str, dict | None]]:
    middle = dict.fromkeys(ask(http, SEARCH, {"newest": 0})[-1]["position"], records // 2)
    line, closing = ask(http, SEARCH, {"newest": 1, "cursor": middle})
    row, oldest = line["row"], closing["oldest"]
    searches = {
        "the newest 100": {},
        "a page half-way back": {"cursor": middle},
        "an event id": {"event": row["event_id"]},
        "a session": {"agent": row["agent_id"], "session": row["session_id"], "newest": 200},
        "a team's agents": {"agents": "a1*"},
        "a period": {"since": oldest, "until": row["time"]},
        "a sender": {"source": "ann@example.com"},
        "a would-be decision": {"would_be": "block"},
        "a rule": {"rule": "no-wiping"},
        "a finding": {"finding": row["reasons"][0]},
        "a subject, in every text": {"subject": row["session_id"]},
        "the console's poll": {"newest": 0},
    }
    step = int((datetime.now(UTC) - datetime.fromisoformat(oldest)).total_seconds()) // 60 + 1
    return {
        "no limit given": (SEARCH, {}),
        **{name: (SEARCH, {"newest": 100} | wanted) for name, wanted in searches.items()},
        "the chart": ("/v1/records/activity", {"since": oldest, "step_seconds": step}),
        **{f"GET /v1/{name}": (f"/v1/{name}", None) for name in LISTS},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    records = parser.parse_args().records
    with (
        TemporaryDirectory() as folder,
        Sandbox(shutil.copytree(home_of(records), Path(folder, "home"), symlinks=True), {}) as sandbox,
    ):
        service = sandbox.serve()
        headers = {"Authorization": f"Bearer {sandbox.token('admin')}"}
        with httpx.Client(base_url=sandbox.url, headers=headers, timeout=600, trust_env=False) as http:
            print(f"{'':34}{'median':>8}{'slowest':>10}{'CPU':>10}")
            for name, request in requests_for(http, records).items():
                seconds, used = [], cpu_seconds(service.pid)
                for _ in range(RUNS):
                    started = time.perf_counter()
                    ask(http, *request)
                    seconds.append(time.perf_counter() - started)
                over = "  over the target" * (max(seconds) > TARGET_SECONDS)
                figures = (statistics.median(seconds), max(seconds), (cpu_seconds(service.pid) - used) / RUNS)
                print(f"{name:32}{''.join(f'{one:8.2f} s' for one in figures)}{over}", flush=True)


if __name__ == "__main__":
    main()
