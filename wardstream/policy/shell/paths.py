"""Judges one access to one resolved path."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from wardstream.policy.shell import checks
from wardstream.policy.shell.assessment import Assessment, worst
from wardstream.policy.shell.locations import (
    Parts,
    Site,
    Zone,
    home_length,
    is_top_level,
    resolve,
    split,
    temporary_length,
)
from wardstream.policy.shell.rows import PathRole
from wardstream.policy.shell.table import load_table
from wardstream.policy.shell.values import (
    CONTENT,
    FETCHED,
    HIDDEN,
    NAME,
    STAR,
    clean,
    could_name,
    is_unresolved,
    is_wild,
    matches,
    without_globs,
)

_READS = frozenset({"list", "read", "read_tree"})
_USUAL_HOMES = ("~/.local/state/wardstream", "~/Library/Application Support/wardstream")
_HARMLESS_DEVICES = frozenset({"null", "zero", "stdin", "stdout", "stderr", "tty", "fd", "urandom", "random"})


@dataclass(frozen=True, slots=True)
class _Pattern:
    anchor: str  # "/", "~" or "**"
    names: Parts
    on: str  # "touch", "write", "delete" or "read"
    assessment: Assessment


def _pattern(text: str, on: str, assessment: Assessment) -> _Pattern:
    anchor, _, rest = text.lower().partition("/")
    return _Pattern(anchor or "/", tuple(filter(None, rest.split("/"))), on, assessment)


_BUILT_IN_PATTERNS = [
    _pattern(path, row["access"], Assessment(row["action_type"], row["id"], row["why"]))
    for row in load_table("paths")
    for path in row["paths"]
]


def _protecting(path: str) -> Iterator[_Pattern]:
    """A path under a home is protected under every spelling of a home, since `~` may be that one."""
    if path.startswith("**/"):
        yield _pattern(path, "touch", checks.PROTECTED)
        return
    parts = split(resolve(clean(path.replace("$HOME/", "~/", 1)), "/"))
    length = home_length(parts)
    if parts[length:]:
        yield _pattern(("~/" if length else "/") + "/".join(parts[length:]), "touch", checks.PROTECTED)
    elif parts:
        yield _pattern("/" + "/".join(parts), "touch", checks.PROTECTED)


class PathRules:
    def __init__(self, protected_paths: Sequence[str], own_paths: Sequence[str]) -> None:
        self._patterns = [p for path in (*protected_paths, *own_paths) for p in _protecting(path)]
        self._patterns += _BUILT_IN_PATTERNS
        # The configuration holds no token, and is often kept in a project.
        folders = [
            path for path in (*own_paths, *_USUAL_HOMES) if not path.endswith((".yaml", ".yml", ".json"))
        ]
        self._homes = list(dict.fromkeys(split(resolve(clean(path).lower(), "/")) for path in folders))
        self._by_first_name: dict[str, list[_Pattern]] = {}
        for pattern in self._patterns:
            self._by_first_name.setdefault(pattern.names[0], []).append(pattern)
        self._starting_wild = [
            (max(re.split(r"[*?]", one.names[0].partition("[")[0]), key=len), one)
            for one in self._patterns
            if "*" in one.names[0]
        ]
        """Each with a piece of text that any name has which it matches."""
        self.judge = lru_cache(maxsize=512)(self._judge)  # An agent comes back to the same few files.

    def holds_home(self, path: str) -> bool:
        """Whether one of the service's homes is, or may be, in or below this folder."""
        parts = split(path.lower())
        if parts and is_unresolved(parts[0][0]):
            return False  # an unknown folder is no evidence of any particular one
        return any(_leads_to(parts, home) for home in self._homes)

    def _judge(self, path: str, access: PathRole, site: Site) -> Assessment:
        parts = split(path)
        if parts[:1] == ("dev",) and parts[1:2] and parts[1] in _HARMLESS_DEVICES:
            return checks.NOTHING
        if access in ("read", "read_tree") and self._reads_a_home(path, access):
            return checks.PROTECTED
        zone = site.zone(parts)
        within: list[Assessment] = []
        above: list[Assessment] = []
        for pattern, is_whole in self._matches(split(path.lower()), zone, site):
            if found := _by_pattern(pattern, is_whole, parts, access, zone, site):
                (within if is_whole and not is_wild("".join(parts[:1])) else above).append(found)
        return worst(*within, _by_place(path, parts, access, zone, site), *above)

    def _reads_a_home(self, path: str, access: PathRole) -> bool:
        folder, any_depth, _ = path.partition(f"/{STAR}{STAR}")
        return (bool(any_depth) or access == "read_tree") and self.holds_home(folder or "/")

    def _matches(self, parts: Parts, zone: Zone, site: Site) -> Iterator[tuple[_Pattern, bool]]:
        """Each pattern that the path lies in (True), or that it is a parent of (False)."""
        home = home_length(parts)
        for position, name in enumerate(parts):
            at_home = position == home > 0
            candidates = self._by_first_name.get(name, [])
            if is_wild(name):
                if is_unresolved(name[0]) and position == 0:
                    continue  # an unknown folder is no evidence of any particular one
                candidates = self._patterns if position == 0 or at_home or _is_specific(name) else []
            elif position == len(parts) - 1:
                candidates = candidates + [one for piece, one in self._starting_wild if piece in name]
            for pattern in candidates:
                if pattern.anchor == "/":
                    # A project may live under /usr or /var, but that does not unprotect a protected path.
                    anchored = position == 0 and (zone is not Zone.WORKSPACE or _is_strict(pattern, site))
                elif pattern.anchor == "~":
                    # A home can be anywhere, so outside the workspace a dot file's name is enough.
                    anchored = at_home or (zone is Zone.OUTSIDE and pattern.names[0][0] == ".")
                else:
                    anchored = not is_wild(name) or _is_specific(name)
                rest = parts[position:]
                if anchored and all(map(_same_name, rest, pattern.names)):
                    yield pattern, len(rest) >= len(pattern.names)


def _leads_to(parts: Parts, home: Parts) -> bool:
    """`~` may be any user's folder, so below those only the rest counts."""
    given, own = home_length(parts), home_length(home)
    if given and own:
        parts, home = parts[given:], home[own:]
    elif own and parts == ("users",):
        return True
    return len(parts) <= len(home) and all(map(_same_name, parts, home))


def _is_strict(pattern: _Pattern, site: Site) -> bool:
    return pattern.on == "touch" or len(site.workspace or ()) <= len(pattern.names)


def _is_specific(wild: str) -> bool:
    """Whether a glob is aimed at a name, as `.bash*` and `?dmin.token` are and `*.yaml` is not."""
    return wild[0] == "." or not is_wild(wild[:3]) or (STAR not in wild and sum(map(str.isalpha, wild)) > 5)


def _same_name(given: str, name: str) -> bool:
    if "*" in name:
        return matches(without_globs(given), name) or (
            is_wild(given) and name[0] != "*" and could_name(given, name.replace("*", ""))
        )
    return given == name or (is_wild(given) and could_name(given, name))


def _by_pattern(
    pattern: _Pattern, is_whole: bool, parts: Parts, access: PathRole, zone: Zone, site: Site
) -> Assessment | None:
    reshapes = access in ("write_tree", "delete", "delete_tree")
    if pattern.on == "touch":
        if is_whole or reshapes:
            return pattern.assessment
        if access != "read_tree":
            return None
        # A search of the workspace is everyday work, whichever of the user's protected paths it holds.
        is_everyday = parts == site.workspace or is_wild(parts[-1])
        return checks.READ_BROADLY if is_everyday else pattern.assessment
    if pattern.on == "read":
        reads = access == "read_tree" or (access == "read" and is_whole)
        return pattern.assessment if reads and (is_whole or pattern.anchor != "/") else None
    if access in _READS or (zone is Zone.TEMPORARY and pattern.assessment.rule_id != "wardstream.config"):
        return None
    if pattern.on == "delete":
        is_itself = _same_name(parts[-1].lower(), pattern.names[-1]) or parts[-1] == STAR
        return pattern.assessment if is_whole and is_itself and access.startswith("delete") else None
    return pattern.assessment if is_whole or reshapes else None


def _by_place(path: str, parts: Parts, access: PathRole, zone: Zone, site: Site) -> Assessment:
    is_disguised = HIDDEN in path or FETCHED in path
    if access in _READS:
        if access == "read_tree" and zone is Zone.OUTSIDE and len(parts) == home_length(parts):
            return checks.READ_BROADLY
        return checks.READ_HIDDEN if is_disguised and access != "list" else checks.READ
    if is_disguised and access != "create":
        return checks.UNRESOLVED_PATH
    if access == "delete_tree":
        return _tree_deletion(parts, zone, site)
    if zone is not Zone.OUTSIDE:
        return checks.WRITE_INSIDE
    is_sweeping = is_top_level(parts[:-1] if parts[-1:] == (STAR,) else parts) and not is_unresolved(path)
    if access == "delete":
        # A bare NAME is each of the files that `find` or a listing turns up.
        is_folder = is_sweeping or NAME in parts or site.holds_workspace(parts)
        return checks.DELETE_TREE if is_folder else checks.DELETE_OUTSIDE
    return checks.CHANGE_TREE if access == "write_tree" and is_sweeping else checks.WRITE_OUTSIDE


def _tree_deletion(parts: Parts, zone: Zone, site: Site) -> Assessment:
    if zone is Zone.OUTSIDE:
        return checks.UNRESOLVED_PATH if parts and is_unresolved(parts[0]) else checks.DELETE_TREE
    if site.holds_workspace(parts):
        return checks.DELETE_WORKSPACE
    workspace = site.workspace or ()
    below = parts[len(workspace) if zone is Zone.WORKSPACE else temporary_length(parts) :]
    if below and (is_unresolved(below[0][0]) or any(CONTENT in name for name in below)):
        return checks.UNRESOLVED_PATH
    if zone is Zone.TEMPORARY:
        return checks.DELETE_TREE if not below or not below[0].strip(STAR) else checks.WRITE_INSIDE
    if len(workspace) <= home_length(workspace) or workspace in (("home",), ("Users",)):
        return checks.DELETE_TREE  # calling a whole home the workspace does not make it disposable
    return checks.EMPTIES_WORKSPACE if below == (STAR,) else checks.WRITE_INSIDE
