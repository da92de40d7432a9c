"""The working state of one inventory: what was found, what was missed, and which paths were consulted."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.hosts.osv.packages import Origin, Package
from wardstream.topics.components import ComponentKind, PostureRule, Source
from wardstream.topics.encoding import Json

WATCHED_COUNT = 256


class Unreadable(WardstreamError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{str(path)!r} {cause}")
        self.path = path


@dataclass
class Found:
    kind: ComponentKind
    name: str
    source: Source
    parent: int | None = None
    launch_digest: str | None = None
    marketplace_digest: str | None = None
    packages: frozenset[Package] = frozenset()
    origins: dict[Package, Origin | None] = field(default_factory=dict)
    posture: list[PostureRule] = field(default_factory=list)
    unreadable: bool = False


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a file of the wrong form causes into one error that names the file."""
    try:
        yield
    except OSError as error:
        raise Unreadable(path, f"cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise Unreadable(path, f"is not valid JSON: {error}") from None
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        raise Unreadable(path, "does not have the expected form") from None


def section(document: Json, key: str, path: Path) -> Json:
    value = document.get(key)
    if value is not None and not isinstance(value, dict):
        raise Unreadable(path, f"must have an object under {key!r}")
    return value or {}


class Survey:
    def __init__(self, allow_partial: bool) -> None:
        self.found: list[Found] = []
        self.gaps: list[str] = []
        self.private_scopes: set[str] = set()
        self._allow_partial = allow_partial
        self._watched: dict[Path, None] = {}

    def watch(self, path: Path) -> Path:
        self._watched[path] = None
        return path

    def watched(self) -> list[str]:
        """Skills' and agents' own files are the many, so they are the first to be left out."""
        paths = sorted(self._watched, key=lambda path: path.suffix == ".md")
        return [str(path) for path in paths[:WATCHED_COUNT]]

    @property
    def unwatched_count(self) -> int:
        return max(0, len(self._watched) - WATCHED_COUNT)

    def read(self, path: Path) -> bytes:
        """An absent file is empty."""
        with reading(path):
            if not path.exists():
                return b""
            if not self.watch(path).is_file():
                raise Unreadable(path, "is not a regular file")
            return path.read_bytes()

    def read_object(self, path: Path) -> Json:
        with reading(path):
            document = json.loads(self.read(path).strip() or b"{}")
        if not isinstance(document, dict):
            raise Unreadable(path, "must hold a JSON object")
        return document

    def entries(self, folder: Path) -> list[Path]:
        with reading(folder):
            return sorted(self.watch(folder).iterdir()) if folder.is_dir() else []

    @contextmanager
    def required(self, source: str) -> Iterator[None]:
        """For files that list components, without which the inventory is not whole."""
        try:
            yield
        except Unreadable as fault:
            if not self._allow_partial:
                raise
            self.gaps.append(f"the {source} {fault.path.name} could not be read")

    @contextmanager
    def part_of(self, owner: Found) -> Iterator[None]:
        """For one component's own files, whose faults count against it alone."""
        try:
            yield
        except Unreadable as fault:
            owner.unreadable = True
            self.gaps.append(f"{owner.kind} {owner.name}: {fault.path.name} could not be read")
