"""The processes under test: the workers, one role each, and ClickHouse."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from chaos.traps import CLOCK_VARIABLE, FOLDER_VARIABLE

ROOT = Path(__file__).parents[1]
SNAPSHOT_EVERY = 1000


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass(eq=False)
class Member:
    role: str
    port: int
    process: subprocess.Popen
    output: Path

    @property
    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def times_said(self, words: str) -> int:
        return self.output.read_text(errors="replace").count(words)


class Fleet:
    def __init__(self, folder: Path, archive: Path, kafka: dict, *, is_fenced: bool) -> None:
        self.home, self.traps, self._logs = folder / "home", folder / "traps", folder / "logs"
        for made in (self.home, self.traps, self._logs):
            made.mkdir()
        self.members: list[Member] = []
        self.clickhouse_port = free_port()
        self._archive = archive
        self._launcher = ["chaos.launcher", *([] if is_fenced else ["--no-fencing"])]
        self._started = 0
        self._environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("WARDSTREAM_")},
            "WARDSTREAM_HOME": str(self.home),
            "PYTHONPATH": str(ROOT),
            FOLDER_VARIABLE: str(self.traps),
        }
        config = {
            "kafka": kafka,
            "classifier": {"model": "chaos.scorer:ByFirstWord"},
            "clickhouse": {"dsn": f"http://default@127.0.0.1:{self.clickhouse_port}/wardstream"},
            "storage": {"snapshot_every": SNAPSHOT_EVERY},
            "action_gating": {"approval_ttl_seconds": 86_400},
            "audit": {"retention_days": 30},
            "tools": {
                "fetch_report": {"action_type": "read"},
                "mail": {"action_type": "send_email", "destinations": ["to"]},
            },
        }
        (self.home / "wardstream.yaml").write_text(json.dumps(config))

    def of(self, role: str) -> list[Member]:
        return [member for member in self.members if member.role == role]

    def start(self, role: str, clock_shift: float = 0) -> Member:
        if role == "clickhouse":
            port = self.clickhouse_port
            command = ["chaos.clickhouse", str(self._archive), str(port)]
        else:
            port = free_port()
            command = [*self._launcher, "worker", "--role", role, "--monitor", str(port)]
        self._started += 1
        output = self._logs / f"{self._started:03}-{role}.log"
        with output.open("wb") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", *command],
                env=self._environment | {CLOCK_VARIABLE: str(clock_shift)},
                cwd=ROOT,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        self.members.append(Member(role, port, process, output))
        return self.members[-1]

    def kill(self, member: Member) -> None:
        member.process.kill()
        member.process.wait()
        self.members.remove(member)

    def kill_all(self) -> None:
        for member in list(self.members):
            self.kill(member)

    async def command(self, *arguments: str) -> str:
        """What a `wardstream` command printed. It raises if the command fails."""
        ran = await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-m", "wardstream", *arguments],
            env=self._environment,
            cwd=ROOT,
            capture_output=True,
            text=True,
        )
        if ran.returncode:
            raise CommandFailed(f"`wardstream {' '.join(arguments)}` failed: {ran.stdout}{ran.stderr}")
        return ran.stdout.strip()


class CommandFailed(Exception):
    pass
