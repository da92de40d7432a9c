"""The entry point: a command or a path goes in, and an assessment always comes out."""

import re
from collections.abc import Sequence
from typing import Literal
from urllib.parse import unquote

from wardstream.policy.shell import checks
from wardstream.policy.shell.assessment import Assessment, Places
from wardstream.policy.shell.braces import expand_braces
from wardstream.policy.shell.budget import TooComplex, Unparsable
from wardstream.policy.shell.hosts import address_of
from wardstream.policy.shell.inspection import Inspection
from wardstream.policy.shell.locations import resolve, site_of
from wardstream.policy.shell.paths import PathRules
from wardstream.policy.shell.rows import ShellPolicy
from wardstream.policy.shell.scanner import parse
from wardstream.policy.shell.scripts import ScriptReader
from wardstream.policy.shell.service import Service
from wardstream.policy.shell.state import State
from wardstream.policy.shell.syntax import Command, Text
from wardstream.policy.shell.table import CommandTable
from wardstream.policy.shell.traces import Traces, Written
from wardstream.policy.shell.values import as_glob, clean, without_globs
from wardstream.policy.shell.walker import Walker
from wardstream.topics.footprint import NOWHERE, Footprint

PathAccess = Literal["list", "read", "write", "delete"]

_FILE_URL = re.compile(r"file:(?://(?:localhost)?)?(/.*)", re.IGNORECASE | re.DOTALL)
_WEB_ADDRESS = re.compile(r"(?:https?|wss?):", re.IGNORECASE)
_PLAIN_FOLDER = re.compile(r"[^*?\[{:]*")
_LEADING_VARIABLE = re.compile(r"\$(?:([A-Z_]+)|\{([A-Z_]+)\})(?=/|$)")


class ShellAnalyser:
    """Build one per policy. No call affects another, so threads may share it."""

    def __init__(self, policy: ShellPolicy, footprint: Footprint = NOWHERE) -> None:
        self._table = CommandTable(policy.commands)
        self._service = Service(footprint)
        self._paths = PathRules([*policy.protected_paths, *self._service.process_files], footprint.paths)

    def command(self, command: str | Sequence[str], places: Places) -> Assessment:
        """Judge a script, or an argv that no shell expands."""
        found = Inspection(self._paths, self._service, site_of(places))
        # Wherever the id is written, a later `kill` may get it by ways that are not followed.
        found.looked_for_service = isinstance(command, str) and self._service.has_pid_in(command)
        try:
            tree = parse(clean(command), found.budget) if isinstance(command, str) else _as_command(command)
            Walker(self._table, found).run_whole(tree, State(found.site.cwd, {}))
        except Unparsable:
            found.report(checks.UNPARSED)
        except TooComplex:
            found.report(checks.TOO_COMPLEX)
        except Exception:  # a fault here must hold one command, not stop every verdict behind it
            found.report(checks.FAILED)
        if not (found.contents or found.parts):
            return _with_traces(found, ())
        reader = self._reader(places)
        written = [
            reader.written(
                path, without_globs(text), is_whole=path in found.overwritten, replaces=path in found.replaced
            )
            for path, text in found.contents.items()
            if text and not path.startswith("/dev/fd/")
        ]
        written += [
            reader.written(path, text, is_whole=False, replaces=False) for path, text in found.parts.items()
        ]
        return _with_traces(found, written)

    def contents(
        self, paths: Sequence[str], texts: Sequence[str], places: Places, *, is_whole: bool
    ) -> Traces:
        """What a file tool leaves behind, when it puts these texts in each of these files."""
        reader, state = self._reader(places), State(site_of(places).cwd, {})
        return Traces(
            tuple(
                reader.written(
                    resolve(_expanded(path, state), state.cwd),
                    clean(text),
                    is_whole=is_whole,
                    replaces=is_whole,
                )
                for path in paths
                for text in texts
            )
        )

    def _reader(self, places: Places) -> ScriptReader:
        return ScriptReader(self._table, lambda: Inspection(self._paths, self._service, site_of(places)))

    def path(self, path: str, access: PathAccess, places: Places) -> Assessment:
        """Judge a file tool's path. For reading, it may be a folder to search, a glob or a URL."""
        found = Inspection(self._paths, self._service, site_of(places))
        state = State(found.site.cwd, {})
        if "\0" in path:
            return checks.UNRESOLVED_PATH
        if access == "read" and (url := _FILE_URL.fullmatch(path.strip())):
            path = unquote(url[1])
        path = clean(path).strip().removeprefix("file://") or "."
        if access == "list" and not _PLAIN_FOLDER.fullmatch(path):
            access = "read"
        if access == "read" and _WEB_ADDRESS.match(path):
            # Clients drop tabs and line ends from a URL, and take a backslash for a slash.
            address = address_of(re.sub(r"[\t\r\n]", "", path).replace("\\", "/"))
            if self._service.is_at(address):
                return checks.CALLS_SERVICE
            if "/.." not in path:  # With that, a file tool would find a file by it.
                return checks.DOWNLOAD
        path = _expanded(path, state)
        try:
            if access == "read":
                for word in expand_braces((Text(path, False),), found.budget):
                    pattern = "".join(part.text for part in word if isinstance(part, Text))
                    found.touch(as_glob(pattern), "read_tree", state)
                    is_tried_at_any_depth = "/" not in pattern and as_glob(pattern) != pattern
                    if is_tried_at_any_depth and self._paths.holds_home(state.cwd):
                        found.report(checks.PROTECTED)
            else:
                found.touch(path, access, state)
        except TooComplex:
            found.report(checks.TOO_COMPLEX)
        return _with_traces(found, ())


def _expanded(path: str, state: State) -> str:
    path = clean(path).strip().removeprefix("file://")
    if match := _LEADING_VARIABLE.match(path):
        return state.lookup(match[1] or match[2])[0] + path[match.end() :]
    return "./-" if path == "-" else path


def _with_traces(found: Inspection, written: Sequence[Written]) -> Assessment:
    traces = Traces(
        tuple(written),
        tuple(found.copies),
        tuple(found.runs),
        found.discards_work,
        found.changes_instructions,
    )
    return found.assessment(traces)


def _as_command(argv: Sequence[str]) -> Command:
    if any("\0" in word for word in argv):
        raise Unparsable("an argument holds NUL")
    return Command([(Text(clean(word), True),) for word in argv])
