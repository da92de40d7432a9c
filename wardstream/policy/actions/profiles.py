"""What a tool does, and which of its arguments matter."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Annotated, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wardstream.policy.actions.matrix import RISK_OF_ACTION, normalise_name
from wardstream.topics.encoding import Json
from wardstream.topics.fields import Name
from wardstream.topics.validation import Section

NOT_FOR_EXAMINING = {"vouches", "remembers", "hands_over"}
"""The keys of a profile that change nothing in how a call is examined."""


def _known_action_type(action_type: str) -> str:
    # A misspelt critical type would otherwise count as unknown, which is only high.
    if (name := normalise_name(action_type)) not in RISK_OF_ACTION:
        nearest = difflib.get_close_matches(name, RISK_OF_ACTION, n=1, cutoff=0)[0]
        raise ValueError(f"unknown action type; the nearest is {nearest!r}")
    return name


def as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _switch_or_fields(given: object) -> object:
    given = as_list(given)
    if not (
        isinstance(given, bool) or (isinstance(given, list) and all(isinstance(one, str) for one in given))
    ):
        raise ValueError("must be true, false, or a list of result fields")
    return given


def _fact_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or name in ("in", "true", "false", "null"):
        raise ValueError("must be a word that can follow `facts.`: letters, digits and _")
    return name


KnownActionType = Annotated[str, AfterValidator(_known_action_type)]
Names = Annotated[list[Name], BeforeValidator(as_list)]


class Remembering(Section):
    name: Annotated[str, Field(max_length=64), AfterValidator(_fact_name)]
    key: Name
    fields: Annotated[Names, Field(max_length=64)]


class ToolProfile(Section):
    action_type: KnownActionType | None = None
    destinations: Names = []
    targets: Names = []
    vouches: Annotated[bool | list[str], BeforeValidator(_switch_or_fields)] = False
    shell: Name | None = None
    reads: Names = []
    writes: Names = []
    deletes: Names = []
    secret: Names = []
    optional: Names = []
    remembers: Remembering | None = None
    hands_over: bool | None = None

    @model_validator(mode="after")
    def _optional_ones_are_named(self) -> Self:
        if not {*self.optional} <= {*self.destinations, *self.targets, *self.writes, *self.deletes}:
            raise ValueError(
                "`optional` may list only names that are in `destinations`, `targets`, `writes` or `deletes`"
            )
        return self

    @property
    def is_analysed(self) -> bool:
        """Whether a command or a path among its arguments decides a call's type."""
        return bool(self.shell or self.reads or self.writes or self.deletes)

    def named_arguments(self) -> Iterator[tuple[str, str]]:
        """Each with the key that names it."""
        for key in ("destinations", "targets", "reads", "writes", "deletes", "secret"):
            yield from ((key, pattern) for pattern in getattr(self, key))
        if self.shell is not None:
            yield "shell", self.shell


class _ToolGroup(Section):
    tools: Names
    profile: ToolProfile


class HostTools(Section):
    """The format of `hosts/HOST/profiles.yaml`, in which a host brings the profiles of its own tools."""

    name: str
    groups: list[_ToolGroup]
    arguments: dict[str, list[str]] = {}
    """All that a tool takes, in lower case, so that a rule on any other can be pointed out."""

    @property
    def profiles(self) -> dict[str, ToolProfile]:
        return {tool: group.profile for group in self.groups for tool in group.tools}


def hosts_in(folder: Traversable) -> dict[str, HostTools]:
    """By the name of each one's folder."""
    paths = {host.name: host / "profiles.yaml" for host in folder.iterdir()}
    hosts = {
        name: HostTools.model_validate(yaml.safe_load(paths[name].read_text(encoding="utf-8")))
        for name in sorted(paths)
        if paths[name].is_file()
    }
    if not hosts:  # Going on would leave every shell command unread.
        raise FileNotFoundError(f"{folder} holds no host's profiles.yaml; install wardstream again")
    return hosts


def profiles_of_all(hosts: Iterable[HostTools]) -> dict[str, ToolProfile]:
    """A call does not say which host it comes from, so hosts that share a tool's name must agree on it."""
    profiles: dict[str, ToolProfile] = {}
    for host in hosts:
        for tool, profile in host.profiles.items():
            if profiles.setdefault(tool, profile) != profile:
                raise ValueError(f"{host.name} gives {tool} another profile than an earlier host does")
    return profiles


HOSTS: Mapping[str, HostTools] = hosts_in(files("wardstream") / "hosts")
BUILT_IN_PROFILES: Mapping[str, ToolProfile] = profiles_of_all(HOSTS.values())


def profile_of(tool: str | None, written: Mapping[str, ToolProfile]) -> ToolProfile | None:
    if tool is None:
        return None
    name = name_covering(tool, written)
    return BUILT_IN_PROFILES.get(tool) if name is None else written[name]


def name_covering(tool: str, names: Collection[str]) -> str | None:
    """An exact name wins, then the longest glob, since it says the most."""
    if tool in names:
        return tool
    globs = (pattern for pattern in names if fnmatchcase(tool, pattern))
    return max(globs, key=lambda pattern: (len(pattern), pattern), default=None)


def from_format_1(document: Json) -> Json:
    """There a built-in profile came before a glob. Naming those profiles keeps the policy's meaning."""
    written = document["tools"]
    kept = {
        tool: profile.model_dump()
        for tool, profile in HOSTS["claude_code"].profiles.items()  # The only host that it had.
        if name_covering(tool, written) not in (None, tool)
    }
    return document | {"tools": written | kept}
