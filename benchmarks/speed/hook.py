"""A whole hook process beside an empty Python one, interleaved, against a real `wardstream serve`."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wardstream.hosts.hook.installing import own_program
from wardstream.service.sandbox import Sandbox

RUNS = 200
WARM_UP_SECONDS = 3


def seconds(command: list[str], event: dict, environment: dict[str, str]) -> float:
    started = time.perf_counter()
    ended = subprocess.run(
        command, input=json.dumps(event).encode(), env=environment, capture_output=True, check=True
    )
    elapsed = time.perf_counter() - started
    if ended.stdout:
        raise RuntimeError(f"the call was not allowed: {ended.stdout!r}")
    return elapsed


def measure(_calls: list[dict], _options: object) -> dict[str, float]:
    hook = [*own_program(), "hook", "claude-code", "--on-failure", "block"]
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder, "home"), {}) as sandbox:
        sandbox.serve()
        call = {"tool_name": "Bash", "tool_input": {"command": "git status && pytest -q"}}
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": folder, **call}
        seconds(hook, event, sandbox.environment)
        time.sleep(WARM_UP_SECONDS)  # The first call starts a refresh in the background.
        pairs = [
            [
                seconds(command, event, sandbox.environment)
                for command in ([sys.executable, "-c", "pass"], hook)
            ]
            for _ in range(RUNS)
        ]
    bare, whole = map(statistics.median, zip(*pairs, strict=True))
    return {"hook_process": whole / bare, "hook_p50_ms": whole * 1000, "bare_python_p50_ms": bare * 1000}
