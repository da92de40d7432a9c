"""Finding the servers in a host's file, and writing it again."""

import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.hosts.jsonc import JsonFile
from wardstream.hosts.wrapped_servers import CannotWrap, unwrapped, wrapped
from wardstream.proxies.mcp.wrapping.toml import TomlFile
from wardstream.topics.encoding import Json, shown_key

_SECTIONS = ("mcpServers", "mcp_servers", "context_servers", "servers")
_SERVICE_FLAGS = ("--home", "--service", "--token-file")

Change = Callable[[str, Json], tuple[Json, str]]
"""From a server's name and entry, its new entry and what to tell the user."""


@dataclass(frozen=True)
class Rewrite:
    path: Path
    text: str | None
    """None if nothing changes."""
    notes: list[str]

    def save(self) -> None:
        if self.text is not None:
            mode = self.path.stat().st_mode
            write_private(self.path, self.text)
            self.path.chmod(mode)


def wrapping(program: list[str], flags: dict[str, str]) -> Change:
    """A server that is wrapped already keeps its flags, but for those that are given."""

    def change(name: str, entry: Json) -> tuple[Json, str]:
        inner, _, earlier = unwrapped(entry) or (entry, [], [])
        own = {"--name": re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_") or "server"}
        # A token must not follow the proxy to another service.
        kept = {
            flag: value for flag, value in earlier if flag not in _SERVICE_FLAGS or "--service" not in flags
        }
        try:
            new = wrapped(inner, program, [*(own | kept | flags).items()])
        except CannotWrap as cause:
            return entry, f"NOT wrapped, since {cause}"
        remark = "" if "command" in inner else "; the host can no longer sign in to it with OAuth"
        return new, "already wrapped" if new == entry else f"wrapped{remark}"

    return change


def unwrapping(_: str, entry: Json) -> tuple[Json, str]:
    found = unwrapped(entry)
    return (found.entry, "unwrapped") if found else (entry, "was not wrapped")


def rewritten(path: Path, change: Change, only: tuple[str, ...] = ()) -> Rewrite:
    if not path.is_file():
        raise WardstreamError(f"{path} is not a file")
    form = TomlFile if path.suffix.lower() == ".toml" else JsonFile
    try:
        file = form(path.read_bytes().decode())
        document = copy.deepcopy(file.value)
        notes = [*_change_servers(document, change, only)]
        if document == file.value:
            return Rewrite(path, None, notes)
        if form(text := file.text_with(document)).value != document:
            raise WardstreamError("it cannot be changed in place")
    except UnicodeDecodeError:
        raise WardstreamError(f"{path}: it is not UTF-8") from None
    except RecursionError:
        raise WardstreamError(f"{path}: it is nested too deeply") from None
    except WardstreamError as error:
        raise WardstreamError(f"{path}: {error}") from None
    return Rewrite(path, text, notes)


def _change_servers(document: object, change: Change, only: tuple[str, ...]) -> Iterator[str]:
    if not (sections := [*_sections(document)]):
        raise WardstreamError(f"it has no object of MCP servers, under {', '.join(_SECTIONS)} or mcp")
    if missing := set(only).difference(*sections):
        raise WardstreamError(f"it has no server called {shown_key(min(missing))}")
    for servers in sections:
        for name, entry in servers.items():
            if isinstance(entry, dict) and (name in only or not only):
                servers[name], note = change(name, entry)
                yield f"{shown_key(name)}: {note}"


def _sections(document: object) -> Iterator[Json]:
    if not isinstance(document, dict):
        return
    yield from (document[key] for key in _SECTIONS if isinstance(document.get(key), dict))
    if isinstance(mcp := document.get("mcp"), dict):
        # VS Code's settings have `servers` there, opencode has the servers themselves, and Gemini has options.
        yield from [*_sections(mcp)] or [mcp]
    if isinstance(projects := document.get("projects"), dict):
        for project in projects.values():
            yield from _sections(project)
