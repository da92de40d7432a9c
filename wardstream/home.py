"""The folder that holds a deployment's state."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from wardstream.defaults import home_folder
from wardstream.errors import WardstreamError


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
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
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
    def webhook_state(self) -> Path:
        return self.path / "webhook.sqlite"

    @property
    def webhook_lock(self) -> Path:
        """Held by whichever process sends alerts."""
        return self.path / "webhook.lock"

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
            os.fsync(file.fileno())
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)
