"""What a host names when it calls a component, and the evidence about what is installed there."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from wardstream.topics import limits
from wardstream.topics.encoding import json_digest, to_json
from wardstream.topics.validation import Strict

BUNDLE_SIZE = 2 * limits.MIB
COMPONENT_COUNT = 4096
NAME_LENGTH = 4096
GAP_COUNT = 64
ADVISORY_ID = r"^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$"

SelectorKind = Literal["mcp_tool", "skill", "command", "plugin_agent"]
ComponentKind = Literal["mcp_server", "skill", "command", "agent", "plugin"]
Source = Literal["user", "project", "local", "managed", "enterprise", "plugin"]
Severity = Literal["none", "low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
PostureRule = Literal[
    "openaca-posture-insecure-transport",
    "openaca-posture-mutable-install-reference",
    "openaca-posture-mcp-auto-approve",
    "openaca-posture-mcp-header-credential",
    "openaca-posture-skill-executable-tool",
    "openaca-posture-api-endpoint-override",
    "openaca-posture-command-policy-allow",
    "openaca-posture-project-trust",
]
Lookup = Literal["done", "failed", "off"]

_GITHUB_REPOSITORY = re.compile(r"/*([^/]+/[^/]+?)(?:\.git)?/*")
# A host runs skills and slash commands from one set of names, through either event.
_NAMESPACES = {
    "mcp_tool": "server",
    "mcp_server": "server",
    "skill": "skill",
    "command": "skill",
    "plugin_agent": "agent",
    "agent": "agent",
    "plugin": "plugin",
}
_NOT_IN_A_TOOLS_NAME = re.compile(r"[^A-Za-z0-9-]")
_Key = tuple[str, str, str]


# pydantic's own string constraints reject lone surrogates, which agents do send.
def _not_too_long(text: str) -> str:
    if len(text) > NAME_LENGTH:
        raise ValueError(f"over the limit of {NAME_LENGTH:,} characters")
    return text


Text = Annotated[str, AfterValidator(_not_too_long)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
AdvisoryId = Annotated[str, Field(pattern=ADVISORY_ID)]


def command_digest(command: Sequence[str]) -> str:
    return json_digest({"command": list(command)})


def url_digest(url: str) -> str:
    return json_digest({"url": url})


def marketplace_digest(address: str) -> str:
    """The web addresses of one GitHub repository are one marketplace; others count as written."""
    parts = urlsplit(address)
    on_github = parts.scheme in ("http", "https") and parts.netloc == "github.com"
    repository = _GITHUB_REPOSITORY.fullmatch(parts.path) if on_github else None
    return json_digest({"github": repository[1]} if repository else {"git": address})


class Selector(Strict):
    """A component as the host names it. Plugin contents are `plugin:name`, or `plugin:plugin:server`."""

    kind: SelectorKind
    name: Text
    source: Text = Field("", description="For an MCP server, the host's word for where it is configured.")
    scope: Text | None = Field(None, description="Opaque. It says which bundle holds the evidence.")


class Advisory(Strict):
    id: AdvisoryId
    aliases: list[AdvisoryId] = []
    severity: Severity | None = None


class Component(Strict):
    """Commands and addresses can carry tokens, and are only compared, so only their digests are here."""

    kind: ComponentKind
    name: Text = Field(description="As a selector gives it; for a plugin, `name@marketplace`.")
    source: Source
    parent: int | None = Field(None, ge=0, description="The position of its plugin in the bundle.")
    launch_digest: Digest | None = Field(None, description="Of a server's command or URL.")
    marketplace_digest: Digest | None = None
    packages_digest: Digest | None = Field(None, description="Of what can be looked up in OSV, if anything.")
    posture: list[PostureRule] = []
    advisories: list[Advisory] | None = Field([], description="Null if its packages were not looked up.")
    unreadable: bool = Field(False, description="One of its files could not be read.")


@dataclass(frozen=True)
class Subject:
    """What is admitted as one: a lone component, or a plugin with the findings of all that it holds."""

    component: Component
    posture: frozenset[PostureRule]
    advisory_ids: frozenset[str]
    gravest: Advisory | None
    unrated: Advisory | None
    unchecked: bool
    unreadable: bool

    @classmethod
    def of(cls, members: Sequence[Component]) -> Self:
        advisories = [advisory for member in members for advisory in member.advisories or []]
        by_severity = {advisory.severity: advisory for advisory in reversed(advisories)}
        return cls(
            component=members[0],
            posture=frozenset(rule for member in members for rule in member.posture),
            advisory_ids=frozenset(name for found in advisories for name in (found.id, *found.aliases)),
            gravest=next((by_severity[level] for level in SEVERITIES[::-1] if level in by_severity), None),
            unrated=by_severity.get(None),
            unchecked=any(member.advisories is None for member in members),
            unreadable=any(member.unreadable for member in members),
        )


class Bundle(Strict):
    """The evidence about one scope. It depends on no policy, and holds no secret and no absolute path."""

    components: list[Component] = Field([], max_length=COMPONENT_COUNT)
    inventory_digest: Digest = Field(description="Of the components, without their advisories.")
    lookup: Lookup = Field("off", description="Whether advisories were looked up for this bundle.")
    gaps: list[Text] = Field([], max_length=GAP_COUNT, description="What the evidence does not cover.")

    @model_validator(mode="after")
    def _is_whole_and_bounded(self) -> Self:
        plugins = {place for place, component in enumerate(self.components) if component.kind == "plugin"}
        for place, component in enumerate(self.components):
            if component.parent is not None and (component.parent not in plugins or place in plugins):
                raise ValueError(f"components[{place}].parent must join a plugin's content to that plugin")
        if len(to_json(self.model_dump())) > BUNDLE_SIZE:
            raise ValueError(f"over the limit of {BUNDLE_SIZE:,} bytes of JSON")
        return self

    def subjects(self, selector: Selector) -> Sequence[Subject]:
        """Whatever the selector can mean: none if it is unknown, several if it is ambiguous."""
        return self._index.get(_key(selector), ())

    def servers_called(self, name: str) -> Sequence[Subject]:
        """Of any source. The name may be a server's, a tool's or prompt's `mcp__server__name`, or empty for all."""
        spelled = _as_in_a_tools_name(name)
        return [
            subject
            for server, subjects in self._servers
            if not name or spelled == server or spelled.startswith(f"mcp__{server}__")
            for subject in subjects
        ]

    @cached_property
    def _servers(self) -> list[tuple[str, list[Subject]]]:
        return [
            (_as_in_a_tools_name(name), subjects)
            for (namespace, name, _), subjects in self._index.items()
            if namespace == "server"
        ]

    @cached_property
    def _index(self) -> dict[_Key, list[Subject]]:
        families: dict[int, list[Component]] = {
            place: [component] for place, component in enumerate(self.components) if component.parent is None
        }
        for component in self.components:
            if component.parent is not None:
                families[component.parent].append(component)
        index = defaultdict(list)
        for members in families.values():
            subject = Subject.of(members)
            for key in {_key(member) for member in members}:
                index[key].append(subject)
        return dict(index)


def _as_in_a_tools_name(name: str) -> str:
    return _NOT_IN_A_TOOLS_NAME.sub("_", name).lower()


def _key(named: Selector | Component) -> _Key:
    namespace = _NAMESPACES[named.kind]
    return namespace, named.name, named.source if namespace == "server" else ""
