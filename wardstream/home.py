"""The folder that holds a deployment's state."""

import errno
import getpass
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from wardstream.defaults import home_folder
from wardstream.errors import WardstreamError

if sys.platform != "win32":  # The SDK imports this module.
    import fcntl

_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY)


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> Self:
        path = Path(home_folder())
        if not path.is_absolute():
            # A relative home would give an agent a blank history in each new working folder.
            raise WardstreamError(f"WARDSTREAM_HOME must be an absolute path, not {str(path)!r}")
        return cls(path)

    def create(self) -> None:
        make_folder(self.path)
        self.path.chmod(0o700)

    @property
    def config(self) -> Path:
        return self.path / "wardstream.yaml"

    @property
    def decision_log(self) -> Path:
        return self.path / "decisions.sqlite"

    @property
    def binding(self) -> Path:
        """Which decision log this home belongs to."""
        return self.path / "log.json"

    @property
    def archive(self) -> Path:
        return self.path / "clickhouse"

    @property
    def data_lock(self) -> Path:
        """Held by whichever process has the log and the archive open."""
        return self.path / "data.lock"

    @property
    def serve_lock(self) -> Path:
        return self.path / "serve.lock"

    @property
    def token_registry(self) -> Path:
        return self.path / "tokens.json"

    @property
    def service_url(self) -> Path:
        return self.path / "service.url"

    @property
    def signing_key(self) -> Path:
        return self.path / "keys" / "signing.json"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def failed_verification(self) -> Path:
        return self.path / "failed-verification.json"

    def delivery_state(self, outlet: str) -> Path:
        return self.path / f"{outlet}.sqlite"

    def delivery_lock(self, outlet: str) -> Path:
        """Held by whichever process sends its alerts."""
        return self.path / f"{outlet}.lock"

    @property
    def llm_proxy_state(self) -> Path:
        return self.path / "llm-proxy.sqlite"

    def token(self, name: str) -> Path:
        return self.path / f"{name}.token"


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """A text file of mode 0600 that takes the place of `path` only once it is whole and on disk."""
    if path.exists() and not path.is_file():
        raise WardstreamError(f"cannot write {path}: it is not a plain file")
    path = path.resolve()  # A link stays a link.
    try:
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    except OSError as error:
        raise WardstreamError(f"cannot write {path}: {error.strerror}") from None
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            _sync(file.fileno())
        Path(temporary).replace(path)
        sync_path(path.parent)
    finally:
        Path(temporary).unlink(missing_ok=True)


def os_user() -> str | None:
    """Who runs this process. A container's user may have no name."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


def write_private(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def make_folder(path: Path) -> None:
    """Of mode 0700. A synced file is lost all the same if the name of a folder above it is."""
    new = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in new:
        sync_path(folder.parent)


def sync_path(path: Path) -> None:
    """Put a file's bytes, or a folder's names, on the disk, as far as its file system and its mode allow."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:
        return
    try:
        _sync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    # On macOS, fsync leaves the data in the drive's cache. Some network file systems have nothing better.
    if sys.platform != "win32" and (full_sync := getattr(fcntl, "F_FULLFSYNC", None)):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)
