"""Whether a record affects a package. Where versions cannot be ordered, it does."""

from collections.abc import Callable
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version
from semver import Version as SemanticVersion

from wardstream.hosts.osv.packages import COMMIT, Package, repository_name
from wardstream.topics.encoding import Json


def semver_order(version: str) -> SemanticVersion:
    return SemanticVersion.parse(version.removeprefix("v"))


_ORDERS: dict[str, Callable[[str], Any]] = {"npm": semver_order, "PyPI": Version}


def is_orderable(package: Package) -> bool:
    try:
        _ORDERS[package.ecosystem](package.version)
    except ValueError:
        return False
    return True


def identity(ecosystem: str, name: str) -> tuple[str, str]:
    if ecosystem == "GIT":
        return ecosystem, repository_name(name)
    return ecosystem, canonicalize_name(name) if ecosystem == "PyPI" else name


def identities(affected: Json) -> set[tuple[str, str]]:
    """The package and repositories that one entry of `affected` is about."""
    package = affected.get("package") or {}
    repositories = (span["repo"] for span in affected.get("ranges") or [] if span.get("repo"))
    own = identity(package.get("ecosystem", ""), package.get("name", ""))
    return {own, *(identity("GIT", repository) for repository in repositories)}


def affects(record: Json, package: Package) -> bool:
    wanted = identity(package.ecosystem, package.name)
    entries = (entry for entry in record.get("affected") or [] if wanted in identities(entry))
    return any(_covers(entry, package) for entry in entries)


def _covers(affected: Json, package: Package) -> bool:
    listed = affected.get("versions") or []
    if not package.version or package.version in listed:
        return True
    if package.ecosystem == "GIT":
        return not listed or bool(COMMIT.fullmatch(package.version))
    order = _ORDERS[package.ecosystem]
    spans = [span for span in affected.get("ranges") or [] if span.get("type") != "GIT"]
    try:
        version = order(package.version)
        if spans:
            return any(_is_within(version, span["events"], order) for span in spans)
        return not listed or version in map(order, listed)
    except ValueError:
        return True


def _is_within(version: Any, events: list[Json], order: Callable[[str], Any]) -> bool:
    """Events come in any order. The last one at or below the version says how it stands."""
    steps = [(kind, bound) for event in events for kind, bound in event.items()]
    limits = [bound for kind, bound in steps if kind == "limit"]
    if limits and not any(bound == "*" or version < order(bound) for bound in limits):
        return False
    # At one version, a fix comes before a new introduction, and that before `last_affected`.
    ranks = {"fixed": 0, "introduced": 1, "last_affected": 2}
    marks = [(order(bound), ranks[kind]) for kind, bound in steps if kind in ranks and bound != "0"]
    passed = [mark for mark in marks if mark <= (version, ranks["introduced"])]
    return max(passed)[1] == ranks["introduced"] if passed else ("introduced", "0") in steps
