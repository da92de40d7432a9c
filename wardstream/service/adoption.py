"""Whether reading a configuration file means that someone wants its policy in force."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.policy.document import Policy, as_recorded, parse_policy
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

    def is_policy(self, policy: Policy | None) -> bool:
        """A file that does not choose a provenance is also the strict policy that an older release made of it."""
        return policy is not None and policy in (self._parsed(), self._parsed(as_recorded))

    def means_the_same(self, other: "FileState") -> bool:
        """To write `provenance: balanced` is an edit, though it is the default: the policy in force may be older."""
        return self.revision == other.revision and all(
            (policy := self._parsed(read)) is not None and policy == other._parsed(read)
            for read in (dict, as_recorded)
        )

    def _parsed(self, read: Callable[[Json], Json] = dict) -> Policy | None:
        try:
            return parse_policy(read(self.policy))
        except Refusal:  # An earlier release accepted it.
            return None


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


class Reader(Enum):
    SERVICE = auto()
    AGENT = auto()
    """A one-shot command that asks for a verdict."""
    OPERATOR = auto()
    """Any other. It never moves the home to another file."""


def step_for(
    file: FileState, followed: Followed, in_force: Policy, reader: Reader, *, is_named: bool
) -> Step:
    is_service = reader is Reader.SERVICE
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
    if reader is Reader.OPERATOR or (not is_named and file.means_the_same(followed.home_file)):
        return Step.IGNORE
    if is_service:
        return Step.PUBLISH
    # A command may not replace what someone published, nor what a service was given.
    is_chosen = not last.is_policy(in_force) or (last.sets_policy and (followed.by_service or not is_named))
    if not is_chosen:
        return Step.PUBLISH
    return Step.REFUSE if is_named and not file.is_policy(in_force) else Step.IGNORE
