"""Our entries under `hooks` in a host's settings file, with all else in it left as it is."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.hosts.hook.host import Host
from wardstream.hosts.hook.installing import AS_A_MODULE
from wardstream.hosts.hook.options import Options
from wardstream.hosts.jsonc import JsonFile
from wardstream.topics.encoding import Json

_LAST_RESORT = re.compile(r""" \|\| echo '\{"systemMessage": "wardstream: [^']*'$""")


class Entry(NamedTuple):
    event: str
    position: tuple[int, int]
    """Of its group among the event's, and of its handler in that group."""
    group: Json
    handler: Json
    words: list[str]


class SettingsFile:
    def __init__(self, path: Path, host: Host, title: str, *, may_have_comments: bool = False) -> None:
        self.path, self._host = path, host
        self._as_written: JsonFile | None = None
        try:
            self.value: Json = self._parsed(path.read_bytes() if path.exists() else b"", may_have_comments)
        except (ValueError, RecursionError, WardstreamError) as error:
            raise WardstreamError(f"{path} is not valid JSON, so it is left alone: {error}") from None
        try:
            list(self.entries())
        except (AttributeError, TypeError):
            raise WardstreamError(
                f"{path} does not have the shape of {title}'s settings, so it is left alone"
            ) from None

    def entries(self) -> Iterator[Entry]:
        for event, groups in (self.value.get("hooks") or {}).items():
            if event not in self._host.kinds:
                continue
            if not isinstance(groups, list):
                raise TypeError(event)
            for first, group in enumerate(groups):
                for second, handler in enumerate(group.get("hooks", ())):
                    if words := self._our_words(handler):
                        yield Entry(event, (first, second), group, handler, words)

    def options(self) -> Options:
        """The flags of the hook in this file, or the defaults."""
        for entry in self.entries():
            return Options(self._host, entry.words[entry.words.index(self._host.name) :])
        return Options(self._host, [self._host.name])

    def replace_hooks(self, entries: Json) -> bool:
        """Take out our old entries and put in these. False if the file needed no change."""
        before = self.value.get("hooks") or {}
        hooks = dict(before)
        for event in self._host.kinds:
            if groups := self._with(entries.get(event, []), before.get(event, [])):
                hooks[event] = groups
            elif before.get(event):
                del hooks[event]
        if hooks == before:
            return False
        changed = self.value | {"hooks": hooks}
        if not hooks:
            del changed["hooks"]
        if self._as_written is None:
            text = json.dumps(changed, indent=2, ensure_ascii=False) + "\n"
        else:
            text = self._as_written.text_with(changed)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        mode = self.path.stat().st_mode if self.path.exists() else 0o644
        # A lone surrogate in the user's own settings has to go back as the escape that it came from.
        write_private(self.path, text.encode(errors="backslashreplace").decode())
        self.path.chmod(mode)
        return True

    def _parsed(self, data: bytes, may_have_comments: bool) -> Json:
        try:
            value: Json = json.loads(data) if data.strip() else {}
        except ValueError:
            if not may_have_comments:
                raise
            self._as_written = JsonFile(data.decode())
            value = self._as_written.value
        return value

    def _with(self, ours: list[Json], groups: list[Json]) -> list[Json]:
        """Ours go where they were, since a host may trust the user's other hooks by their position."""
        kept = []
        for group in groups:
            handlers = group.get("hooks", [])
            others = [handler for handler in handlers if not self._our_words(handler)]
            if len(others) == len(handlers):
                kept.append(group)
            elif others:
                kept.append(group | {"hooks": others})
            else:
                kept, ours = kept + ours, []
        return kept + ours

    def _our_words(self, handler: Json) -> list[str] | None:
        """Only a command that is ours and nothing else. One that the user has built on is the user's."""
        command = handler.get("command")
        if not isinstance(command, str):
            return None
        command = _LAST_RESORT.sub("", command)
        try:
            words = shlex.split(command)
        except ValueError:
            return None
        if shlex.join(words) != command and any(sign in command for sign in ";&|<>`(\n"):
            return None
        words += handler.get("args", [])
        program = words[: words.index("hook")] if "hook" in words else []
        is_our_script = len(program) == 1 and Path(program[0]).name == "wardstream"
        is_our_program = is_our_script or program[2:] == AS_A_MODULE
        names_host = words[len(program) + 1 : len(program) + 2] == [self._host.name]
        return words if is_our_program and names_host else None
