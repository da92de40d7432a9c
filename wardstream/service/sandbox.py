"""A throwaway deployment of real wardstream processes, apart from the user's own."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Self

import yaml

from wardstream.client import Client
from wardstream.errors import WardstreamError
from wardstream.home import Home, write_private
from wardstream.topics.encoding import Json

START_SECONDS = 90
STOP_SECONDS = 20
_COMMAND = (sys.executable, "-m", "wardstream")


class Sandbox:
    def __init__(self, folder: Path, config: Json) -> None:
        self.home = Home(folder)
        self.home.create()
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("WARDSTREAM_")
        }
        self.environment["WARDSTREAM_HOME"] = str(folder)
        self.output = folder / "processes.log"
        self._processes: list[subprocess.Popen[bytes]] = []
        self.configure(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return self.home.service_url.read_text().strip()

    def configure(self, config: Json) -> None:
        write_private(self.home.config, yaml.safe_dump(config))

    def token(self, name: str) -> str:
        return self.home.token(name).read_text().strip()

    def run(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*_COMMAND, *arguments],
            input=stdin,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self.output.open("ab") as output:
            process = subprocess.Popen(
                [*_COMMAND, *arguments],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._processes.append(process)
        return process

    def serve(self, port: int = 0) -> subprocess.Popen[bytes]:
        """Start the service, and wait until it gives verdicts."""
        self.home.service_url.unlink(missing_ok=True)
        process = self.start("serve", "--port", str(port))
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            if self.home.service_url.exists() and self._is_healthy():
                return process
            time.sleep(0.05)
        raise WardstreamError(f"the service did not start: {self.output.read_text()[-2000:]}")

    def stop(self) -> None:
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._processes.clear()

    def _is_healthy(self) -> bool:
        with Client(self.url, timeout=10) as client:
            try:
                client.health()
            except WardstreamError:
                return False
        return True
