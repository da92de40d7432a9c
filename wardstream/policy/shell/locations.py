"""Resolves paths as text, and says where they lie relative to the workspace."""

import re
from enum import Enum, auto
from functools import lru_cache

from wardstream.policy.shell.assessment import Places
from wardstream.policy.shell.values import HOME, SOMEWHERE, UNKNOWN, clean, could_name, is_unresolved, is_wild

Parts = tuple[str, ...]

_TEMPORARY: tuple[Parts, ...] = (("tmp",), ("var", "tmp"), ("dev", "shm"))
_SAME_AS_ROOT = re.compile(r"^(?:/proc/[^/]+/root|/System/Volumes/Data|/private(?=/(?:etc|tmp|var)))+(?=/|$)")


class Zone(Enum):
    WORKSPACE = auto()
    TEMPORARY = auto()
    OUTSIDE = auto()


def resolve(path: str, cwd: str) -> str:
    """The absolute form of a path. One that starts with an unknown part hangs from an unknown folder."""
    if path.startswith("~"):
        user, slash, rest = path[1:].partition("/")
        homes = {"": HOME, "+": cwd, "-": UNKNOWN, "root": "/root"}
        path = homes.get(user, f"/home/{user}") + slash + rest
    if not path.startswith("/"):
        path = f"/{path}" if is_unresolved(path[:1]) else f"{cwd}/{path}"
    if "/." not in path and "//" not in path and not path.endswith("/"):
        return _SAME_AS_ROOT.sub("", path) or "/"
    kept: list[str] = []
    names = path.split("/")
    for position, name in enumerate(names, 1):
        climbs = name == ".." or (
            name[:1] == "." and position < len(names) and is_wild(name) and could_name(name, "..")
        )
        if not climbs:
            if name not in ("", "."):
                kept.append(name)
        elif kept and (is_unresolved(kept[-1]) or kept == [SOMEWHERE[1:]]):
            kept = [kept[-1] if is_unresolved(kept[-1]) else UNKNOWN]
        else:
            del kept[-1:]
    return _SAME_AS_ROOT.sub("", "/" + "/".join(kept)) or "/"


def split(path: str) -> Parts:
    return tuple(path[1:].split("/")) if path != "/" else ()


def home_length(parts: Parts) -> int:
    """How many leading parts name somebody's home folder, or 0."""
    first = parts[0].lower() if parts else ""
    if first == "root":
        return 1
    is_homes = first in ("home", "users") or (is_wild(first) and could_name(first, "home"))
    return 2 if is_homes and len(parts) > 1 else 0


def is_top_level(parts: Parts) -> bool:
    """The root, a folder directly in it, or a home."""
    return len(parts) <= max(1, home_length(parts))


def temporary_length(parts: Parts) -> int:
    """How many leading parts name a folder for temporary files, or 0."""
    if parts[:2] == ("var", "folders") and parts[4:5] == ("T",):
        return 5
    return next((len(root) for root in _TEMPORARY if parts[: len(root)] == root), 0)


class Site:
    """The workspace and the first working folder, resolved."""

    def __init__(self, places: Places) -> None:
        root = _given(places.workspace, SOMEWHERE)
        self.cwd = _given(places.cwd, root or SOMEWHERE) or root or SOMEWHERE
        self.root = root if root != "/" else None
        self.workspace = split(self.root) if self.root else None

    def zone(self, parts: Parts) -> Zone:
        workspace = self.workspace
        if workspace and parts[: len(workspace)] == workspace:
            return Zone.WORKSPACE
        if not (length := temporary_length(parts)):
            return Zone.OUTSIDE
        # When the workspace itself is in a temporary folder, what surrounds it is not scratch space.
        if workspace and len(parts) > length and parts[: length + 1] == workspace[: length + 1]:
            return Zone.OUTSIDE
        return Zone.TEMPORARY

    def holds_workspace(self, parts: Parts) -> bool:
        if self.workspace is None or len(parts) > len(self.workspace):
            return False
        return all(
            given == name or (is_wild(given) and given[0] == name[0] and could_name(given, name))
            for given, name in zip(parts, self.workspace, strict=False)
        )


def _given(folder: str | None, base: str) -> str | None:
    return resolve(clean(folder), base) if folder else None


site_of = lru_cache(maxsize=256)(Site)
NOWHERE = Site(Places())
