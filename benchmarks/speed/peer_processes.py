"""Running a peer: installed once into an environment of its own, then asked in lines of JSON."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.workload import CACHE, ROOT

PEERS = ROOT / "benchmarks" / "peers"


def python_3_12() -> str:
    pyenv = sorted(Path.home().glob(".pyenv/versions/3.1[2-9]*/bin/python"))
    for python in (sys.executable, shutil.which("python3.12"), shutil.which("python3.13"), *pyenv):
        probe = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        if python and subprocess.run(probe, capture_output=True, check=False).returncode == 0:
            return str(python)
    sys.exit("ClawStrike needs Python 3.12: put python3.12 on PATH")


def environment(name: str, python: str, *installs: list[str]) -> Path:
    folder = CACHE / f"env-{name}"
    if not (folder / "ready").exists():
        subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
        for arguments in installs:
            subprocess.run([folder / "bin/pip", "install", "-q", *arguments], check=True, stdout=sys.stderr)
        (folder / "ready").touch()
    return folder / "bin/python"


@contextmanager
def asking(python: Path, script: str, *arguments: str) -> Iterator[Callable[[object], dict]]:
    command = [python, PEERS / script, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def ask(question: object) -> dict:
            print(json.dumps(question), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        yield ask
