"""The packages that a plugin depends on: from its lock file, or else from its manifest."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

from wardstream.hosts.inventory.packages import Package, Reference, npm_reference, python_reference
from wardstream.hosts.inventory.survey import Survey, reading
from wardstream.topics.encoding import Json


def _package_lock(text: str) -> Iterator[Reference]:
    lock = json.loads(text)
    if "packages" not in lock:
        yield from _first_package_lock(lock)
    for place, entry in lock.get("packages", {}).items():
        if "node_modules/" in place and not (entry.get("dev") or entry.get("link")):
            name = entry.get("name") or place.rpartition("node_modules/")[2]
            yield npm_reference(f"{name}@{entry.get('version', '')}")


def _first_package_lock(owner: Json) -> Iterator[Reference]:
    for name, entry in owner.get("dependencies", {}).items():
        if not entry.get("dev"):
            yield npm_reference(f"{name}@{entry.get('version', '')}")
            yield from _first_package_lock(entry)


def _bun_lock(text: str) -> Iterator[Reference]:
    without_trailing_commas = re.sub(r",(?=\s*[}\]])", "", text)
    for entry in json.loads(without_trailing_commas).get("packages", {}).values():
        yield npm_reference(entry[0])


def _package_json(text: str) -> Iterator[Reference]:
    for name, version in json.loads(text).get("dependencies", {}).items():
        yield npm_reference(f"{name}@{version}")


def _uv_lock(text: str) -> Iterator[Reference]:
    for entry in tomllib.loads(text).get("package", []):
        if entry.get("source", {}).keys().isdisjoint({"editable", "virtual", "directory"}):
            yield python_reference(f"{entry['name']}=={entry['version']}")


def _pyproject(text: str) -> Iterator[Reference]:
    return map(python_reference, tomllib.loads(text).get("project", {}).get("dependencies", []))


_Readers = dict[str, Callable[[str], Iterator[Reference]]]
_LOCKS_BY_MANIFEST: list[tuple[_Readers, _Readers]] = [
    ({"package.json": _package_json}, {"package-lock.json": _package_lock, "bun.lock": _bun_lock}),
    ({"pyproject.toml": _pyproject}, {"uv.lock": _uv_lock}),
]


def read_dependencies(survey: Survey, root: Path) -> frozenset[Package]:
    present = {entry.name for entry in survey.entries(root)}
    references: list[Reference] = []
    for manifest, locks in _LOCKS_BY_MANIFEST:
        readers = locks if present & locks.keys() else manifest
        for name in sorted(present & readers.keys()):
            with reading(root / name):
                references += readers[name](survey.read(root / name).decode("utf-8-sig"))
    return frozenset(reference.package for reference in references if reference.package)
