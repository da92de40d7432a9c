"""What a command leaves for later calls, and takes from earlier ones: the files that it writes, copies and runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

ANY_FILE = "*"
"""In place of a path, where a glob or a test runner picks the files."""
TASK = "task:"
"""A way to run a Makefile or its like, followed by the task's name."""
ANY_TASK = TASK + "*"
ARGUMENTS, ELSEWHERE = "arguments", "elsewhere"
"""Ways to run a script that can make a harmless one dangerous: aimed at, or started in, a folder outside."""


class Run(NamedTuple):
    path: str
    way: str
    """`shell`, `code`, `query`, `powershell`, `batch`, `program` (by its path), `test`, or one of those above."""
    is_exact: bool = True
    """If not, only the file's name is known, and it may be in any folder."""


class Reading(NamedTuple):
    """What a file does when it is run in one way. It quotes nothing but `remotes`."""

    action_type: str
    rule_id: str
    why: str
    discards_work: bool = False
    changes_instructions: bool = False
    remotes: tuple[str, ...] = ()
    runs: tuple[Run, ...] = ()


class Written(NamedTuple):
    path: str
    readings: Mapping[str, Reading]
    """By way. One in which it does no more than any program may is left out."""
    unread: Sequence[str] = ()
    """The ways that its name rules out, and in which it was therefore not read."""
    replaces: bool = False
    """Nothing of what the file held before is left."""


class Copied(NamedTuple):
    source: str
    target: str
    may_be_folder: bool = False


class Traces(NamedTuple):
    written: tuple[Written, ...] = ()
    copied: tuple[Copied, ...] = ()
    runs: tuple[Run, ...] = ()
    discards_work: bool = False
    changes_instructions: bool = False


NO_TRACES = Traces()
