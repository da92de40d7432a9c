"""A folder that can run out of space: a tmpfs where mounting is permitted, else a limit on file size."""

import resource
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

ROOMY = "size=8g"


class Disk:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_mounted = False

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True)
        with suppress(OSError, subprocess.CalledProcessError):
            self._mount("-t", "tmpfs", "-o", ROOMY, "tmpfs")
            self.is_mounted = True
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_mounted:
            subprocess.run(["umount", "--lazy", self.path], check=True)

    @contextmanager
    def full(self, writers: Iterable[int]) -> Iterator[str]:
        """For the processes with these ids. It gives the means used."""
        with self._filled() if self.is_mounted else limited_file_size(list(writers)):
            yield "a full tmpfs" if self.is_mounted else "a file size limit"

    @contextmanager
    def _filled(self) -> Iterator[None]:
        filler = self.path / "filler"
        self._mount("-o", f"remount,size={shutil.disk_usage(self.path).used + (32 << 20)}")
        try:
            with filler.open("wb", buffering=0) as file, suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            yield
        finally:
            filler.unlink()
            self._mount("-o", f"remount,{ROOMY}")

    def _mount(self, *options: str) -> None:
        subprocess.run(["mount", *options, self.path], check=True, capture_output=True)


@contextmanager
def limited_file_size(pids: list[int], size: int = 0) -> Iterator[None]:
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        for pid in pids:
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft, hard))
