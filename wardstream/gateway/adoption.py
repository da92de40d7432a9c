"""Whether reading a configuration file means that someone wants its policy in force."""

from enum import Enum, auto
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.policy.document import parse_policy
from wardstream.topics.encoding import Json


class FileState(NamedTuple):
    """A file as it is written, with no default filled in, so that a new release never makes it look edited."""

    path: str
    revision: int | None
    policy: Json
    other_keys: list[str]

    @property
    def sets_policy(self) -> bool:
        return bool(self.policy) or self.revision is not None

    def means_the_same(self, other: "FileState") -> bool:
        try:
            return self.revision == other.revision and parse_policy(self.policy) == parse_policy(other.policy)
        except Refusal:  # An earlier release accepted it.
            return False


class Followed(NamedTuple):
    """The file whose edits are published, as it was when last read."""

    file: FileState
    by_service: bool
    home_file: FileState
    """The home's own file at that time, which a start with no `--config` reads instead."""


class Step(Enum):
    PUBLISH = auto()
    FOLLOW = auto()
    """It holds nothing new, but its edits count from now on."""
    IGNORE = auto()
    REFUSE = auto()


def step_for(file: FileState, followed: Followed, *, is_named: bool, is_service: bool) -> Step:
    """For a log that has a policy."""
    last = followed.file
    is_same_file = file.path == last.path
    if file.means_the_same(last):
        return Step.FOLLOW if is_same_file or (is_service and file.sets_policy) else Step.IGNORE
    if not file.sets_policy:
        # Deleting the last policy key is an edit. An emptied, missing or newly made file is not.
        is_edit = is_same_file and bool(file.other_keys) and file.other_keys == last.other_keys
        return Step.PUBLISH if is_edit else Step.IGNORE
    if is_same_file:
        return Step.PUBLISH
    if not is_named:
        is_edited = not file.means_the_same(followed.home_file)
        return Step.PUBLISH if is_edited and (is_service or not last.sets_policy) else Step.IGNORE
    return Step.PUBLISH if is_service or not (followed.by_service and last.sets_policy) else Step.REFUSE
