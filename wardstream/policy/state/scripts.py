"""What the files that a session wrote would do if they were run. It holds keyed digests and verdicts, and no content.

What there is no room for, or is erased, is folded into `forgotten`, which then counts for every file that is run. So
losing a file can only add prompts.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from wardstream.policy.shell.assessment import SEVERITY
from wardstream.policy.shell.traces import ANY_FILE, ANY_TASK, TASK
from wardstream.topics.encoding import Json

ROOM = 2048
"""A file takes one place, and one more for each way to run it that matters and for each file that it runs."""


class Scripts(NamedTuple):
    files: Mapping[str, Json] = {}
    """By the digest of its path, oldest first: `name` (a digest), `unread` (ways) and `ways` (an effect for each).

    An effect has `verdict` (action type, rule and phrase), `flags` and `runs` (path, name and way of each).
    """
    forgotten: Mapping[str, Json] = {}
    """An effect for each way."""
    has_lost_files: bool = False
    has_moved_folders: bool = False
    """So a file may be anywhere, and is looked for by name."""
    keyed_by: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.has_lost_files)

    def merged(self, addition: Json) -> "Scripts":
        keyed_by = addition.get("keyed_by", self.keyed_by)
        kept = self if keyed_by == self.keyed_by else self.without_files()
        files = dict(kept.files)
        for path in addition.get("replaced", ()):
            files.pop(path, None)
        for path, file in addition.get("files", {}).items():
            files[path] = both_files(files.pop(path, None), file)
        return Scripts(
            files,
            _both_ways(kept.forgotten, addition.get("forgotten", {})),
            kept.has_lost_files or addition.get("has_lost_files", False),
            kept.has_moved_folders or addition.get("has_moved_folders", False),
            keyed_by,
        )._within_room()

    def without_files(self) -> "Scripts":
        return self._forgetting(list(self.files))

    def _within_room(self) -> "Scripts":
        excess = sum(map(_size, self.files.values())) - ROOM
        leaving = []
        # The mildest go first, so that harmless files never push a dangerous one out.
        for path in sorted(self.files, key=lambda path: _severity(self.files[path])) if excess > 0 else ():
            leaving.append(path)
            if (excess := excess - _size(self.files[path])) <= 0:
                break
        return self._forgetting(leaving)

    def _forgetting(self, paths: Sequence[str]) -> "Scripts":
        if not paths:
            return self
        files, forgotten = dict(self.files), dict(self.forgotten)
        for path in paths:
            for way, effect in files.pop(path)["ways"].items():
                nameless = effect | {"runs": any_file_for(effect["runs"])}
                forgotten = _both_ways(forgotten, {_kind_of(way): nameless})
        return self._replace(files=files, forgotten=forgotten, has_lost_files=True)


def any_file_for(runs: Iterable[Sequence[str]]) -> list[list[str]]:
    """Runs that take in all of these, and name nothing."""
    return [[ANY_FILE, ANY_FILE, way] for way in sorted({_kind_of(run[2]) for run in runs})]


def both_files(first: Json | None, second: Json) -> Json:
    if first is None:
        return second
    unread = sorted({*first["unread"], *second["unread"]})
    return {"name": second["name"], "unread": unread, "ways": _both_ways(first["ways"], second["ways"])}


def both_effects(first: Json | None, second: Json) -> Json:
    if first is None:
        return second
    return {
        "verdict": max(first["verdict"], second["verdict"], key=lambda verdict: SEVERITY[verdict[0]]),
        "flags": sorted({*first["flags"], *second["flags"]}),
        "runs": [list(run) for run in dict.fromkeys(map(tuple, [*first["runs"], *second["runs"]]))],
    }


def _both_ways(first: Mapping[str, Json], second: Mapping[str, Json]) -> dict[str, Json]:
    return {**first, **{way: both_effects(first.get(way), effect) for way, effect in second.items()}}


def _kind_of(way: str) -> str:
    return ANY_TASK if way.startswith(TASK) else way


def _size(file: Json) -> int:
    return 1 + sum(1 + len(effect["runs"]) for effect in file["ways"].values())


def _severity(file: Json) -> int:
    return max((SEVERITY[effect["verdict"][0]] for effect in file["ways"].values()), default=0)
