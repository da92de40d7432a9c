"""What hook processes leave for each other and for `hooks status`, in a folder of the home."""
# ruff: noqa: PTH103, PTH105, PTH108, PTH112, PTH116, PTH118, PTH123, PTH208, SIM105

from __future__ import annotations

import os
import time

from wardstream.hosts.hook import light

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json


def short_hash(*parts: str) -> str:
    digest: str = light.sha256(repr(parts).encode()).hexdigest()
    return digest[:32]


class Notes:
    """Many hooks run at once, so each note is replaced whole. Writing one says whether it worked."""

    def __init__(self, home: str, folder_name: str) -> None:
        self.home = home
        self.folder = os.path.join(home, folder_name)

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.folder, name))

    def read(self, name: str) -> str:
        try:
            with open(self.path(name), "rb") as file:
                return file.read().decode("utf-8-sig", "replace").strip()
        except OSError:
            return ""

    def load(self, name: str) -> Json:
        try:
            note = light.loads(self.read(name) or "{}")
        except ValueError:
            return {}
        return note if isinstance(note, dict) else {}

    def may_exist(self, name: str) -> bool:
        """A folder that cannot be searched may hold anything."""
        try:
            os.stat(self.path(name))
        except OSError as error:
            return not isinstance(error, FileNotFoundError | NotADirectoryError)
        return True

    def names(self, prefix: str) -> list[str]:
        try:
            return [name for name in os.listdir(self.folder) if name.startswith(prefix)]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def save(self, name: str, note: Json) -> bool:
        temporary = f".{os.getpid()}"
        try:
            if self._put(self.path(temporary), light.dumps(note).encode(), os.O_TRUNC):
                os.replace(self.path(temporary), self.path(name))
                return True
        except OSError:
            pass
        self.remove(temporary)
        return False

    def touch(self, name: str) -> bool:
        """A note whose name says it all. It takes no room, so even a full disk usually has a place for it."""
        return self._put(self.path(name), b"", 0)

    def sync(self) -> bool:
        """So that the notes' names outlast a power cut. It is slow, so only for those that stand for a mark."""
        from pathlib import Path

        from wardstream.home import sync_path

        try:
            sync_path(Path(self.folder))
            sync_path(Path(self.home))
        except OSError:
            return False
        return True

    def remove(self, name: str) -> None:
        try:
            os.unlink(self.path(name))
        except OSError:
            pass

    def remove_older(self, prefix: str, seconds: float) -> None:
        for name in self.names(prefix):
            try:
                if time.time() - os.stat(self.path(name)).st_mtime > seconds:
                    self.remove(name)
            except OSError:
                pass

    def count_failure(self, cause: str) -> None:
        # One byte each: appending needs no lock, and the file's size is the count.
        self._put(self.path("failures"), b".", os.O_APPEND)
        self.save("last-error", {"at": time.time(), "cause": cause[:500]})

    def failures(self) -> int:
        return len(self.read("failures"))

    def create(self) -> None:
        if not os.path.isdir(self.folder):
            os.makedirs(self.home, 0o700, exist_ok=True)
            os.makedirs(self.folder, 0o700, exist_ok=True)

    def _put(self, path: str, data: bytes, mode: int) -> bool:
        try:
            self.create()
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | mode, 0o600), "wb") as file:
                file.write(data)
        except OSError:
            return False
        return True
