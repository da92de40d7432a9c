"""The packages that a plugin depends on: from its lock file, or else from its manifest."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from wardstream.hosts.claude_code.inventory.origins import (
    download_origin,
    registry_origin,
    scopes_in_npmrc,
    written_origin,
)
from wardstream.hosts.claude_code.inventory.survey import Survey, reading
from wardstream.hosts.osv.packages import Origin, Package, npm_reference, python_reference
from wardstream.topics.encoding import Json

_Dependency = tuple[Package, Origin | None]
_MOST_PUBLIC_LAST: list[Origin | None] = ["private", "unknown", None, "public"]


def _npm(spec: str, address: str = "") -> Iterator[_Dependency]:
    """`address` is where a lock says that it came from."""
    if package := npm_reference(spec).package:
        yield package, download_origin(address) if address else written_origin(package, [spec])
    if address.startswith("git"):
        yield from _npm(address)


def _python(spec: str, origin: Origin | None = None) -> Iterator[_Dependency]:
    if package := python_reference(spec).package:
        yield package, written_origin(package, [spec]) if package.ecosystem == "GIT" else origin


def _package_lock(text: str) -> Iterator[_Dependency]:
    lock = json.loads(text)
    if "packages" not in lock:
        yield from _first_package_lock(lock)
    for place, entry in lock.get("packages", {}).items():
        if "node_modules/" in place and not (entry.get("dev") or entry.get("link")):
            name = entry.get("name") or place.rpartition("node_modules/")[2]
            yield from _npm(f"{name}@{entry.get('version', '')}", entry.get("resolved") or "")


def _first_package_lock(owner: Json) -> Iterator[_Dependency]:
    for name, entry in owner.get("dependencies", {}).items():
        if not entry.get("dev"):
            yield from _npm(f"{name}@{entry.get('version', '')}", entry.get("resolved") or "")
            yield from _first_package_lock(entry)


def _bun_lock(text: str) -> Iterator[_Dependency]:
    without_trailing_commas = re.sub(r",(?=\s*[}\]])", "", text)
    for spec, *rest in json.loads(without_trailing_commas).get("packages", {}).values():
        yield from _npm(spec, rest[0] if rest and isinstance(rest[0], str) else "")


def _package_json(text: str) -> Iterator[_Dependency]:
    for name, version in json.loads(text).get("dependencies", {}).items():
        yield from _npm(f"{name}@{version}")


def _uv_origin(source: Json) -> Origin | None:
    if not source.keys().isdisjoint({"git", "path", "workspace"}):
        return "private"
    address = source.get("registry") or source.get("url") or source.get("index")
    return registry_origin(address) if address else None


def _uv_lock(text: str) -> Iterator[_Dependency]:
    for entry in tomllib.loads(text).get("package", []):
        source = entry.get("source", {})
        if source.keys().isdisjoint({"editable", "virtual", "directory"}):
            yield from _python(f"{entry['name']}=={entry['version']}", _uv_origin(source))
        if "git" in source:
            yield from _python("git+" + re.sub(r"(\?[^#]*)?#", "@", source["git"]))


def _pyproject(text: str) -> Iterator[_Dependency]:
    document = tomllib.loads(text)
    uv = document.get("tool", {}).get("uv", {})
    indexes = [index["url"] for index in uv.get("index", []) if not index.get("explicit")]
    indexes += [*uv.get("extra-index-url", []), *filter(None, [uv.get("index-url")])]
    usual: Origin | None = "unknown" if "unknown" in map(registry_origin, indexes) else None
    # A list has a source for each platform.
    stated = {
        str(canonicalize_name(name)): _uv_origin(source) if isinstance(source, dict) else "unknown"
        for name, source in uv.get("sources", {}).items()
    }
    for spec in document.get("project", {}).get("dependencies", []):
        for package, origin in _python(spec, usual):
            yield package, stated.get(package.name, origin)


_Readers = dict[str, Callable[[str], Iterator[_Dependency]]]
_LOCKS_BY_MANIFEST: list[tuple[_Readers, _Readers]] = [
    ({"package.json": _package_json}, {"package-lock.json": _package_lock, "bun.lock": _bun_lock}),
    ({"pyproject.toml": _pyproject}, {"uv.lock": _uv_lock}),
]


def read_dependencies(survey: Survey, root: Path) -> dict[Package, Origin | None]:
    present = {entry.name for entry in survey.entries(root)}
    dependencies: list[_Dependency] = []
    for manifest, locks in _LOCKS_BY_MANIFEST:
        readers = locks if present & locks.keys() else manifest
        for name in sorted(present & readers.keys()):
            with reading(root / name):
                dependencies += readers[name](survey.read(root / name).decode("utf-8-sig"))
    origins = dict(sorted(dependencies, key=lambda dependency: _MOST_PUBLIC_LAST.index(dependency[1])))
    # For this plugin alone: its file must not switch off the lookup of another's packages.
    own_scopes = tuple(f"{scope}/" for scope in scopes_in_npmrc(survey, root))
    return {
        package: "private" if origin != "public" and package.name.startswith(own_scopes) else origin
        for package, origin in origins.items()
    }
