"""`export` and `verify` as whole commands, on a trail and on one ten times as long."""

import json
import os
import subprocess
import sys
import time
from argparse import Namespace

from benchmarks.speed.grown_homes import grown
from wardstream.service.sandbox import Sandbox

# A process of its own starts the command, since a child's peak memory counts its parent's at the fork.
_MEASURED = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run(sandbox: Sandbox, *arguments: str | os.PathLike) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, sys.executable, "-m", "wardstream", *arguments]
    kilobytes = int(subprocess.check_output(command, env=sandbox.environment))
    return time.perf_counter() - started, kilobytes / 1024


def measure(calls: list[dict], options: Namespace) -> dict[str, float]:
    figures = {}
    for size in (options.records // 10, options.records):
        with grown(calls, size) as sandbox:
            folder, key = sandbox.home.path.parent / "export", sandbox.run("keys", "show").stdout.strip()
            runs = {
                "export": run(sandbox, "export", "--output", folder),
                "verify_export": run(sandbox, "verify", folder, "--key", key),
                "verify_live": run(sandbox, "verify", "--key", key),
            }
            records = json.loads((folder / "manifest.json").read_text())["records"]
        for name, (seconds, megabytes) in runs.items():
            figures |= {f"{name}_{size}_a_second": records / seconds, f"{name}_{size}_mb": megabytes}
    return figures
