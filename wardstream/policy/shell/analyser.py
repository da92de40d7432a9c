"""The entry point: a command or a path goes in, and an assessment always comes out."""

import re
from collections.abc import Sequence
from typing import Literal

from wardstream.policy.shell import checks
from wardstream.policy.shell.assessment import Assessment, Places
from wardstream.policy.shell.braces import expand_braces
from wardstream.policy.shell.budget import TooComplex, Unparsable
from wardstream.policy.shell.inspection import Inspection
from wardstream.policy.shell.locations import site_of
from wardstream.policy.shell.paths import PathRules
from wardstream.policy.shell.rows import ShellPolicy
from wardstream.policy.shell.scanner import parse
from wardstream.policy.shell.state import State
from wardstream.policy.shell.syntax import Command, Text
from wardstream.policy.shell.table import CommandTable
from wardstream.policy.shell.values import as_glob, clean
from wardstream.policy.shell.walker import Walker
from wardstream.topics.footprint import NOWHERE, Footprint

_LEADING_VARIABLE = re.compile(r"\$(?:([A-Z_]+)|\{([A-Z_]+)\})(?=/|$)")


class ShellAnalyser:
    """Build one per policy. No call affects another, so threads may share it."""

    def __init__(self, policy: ShellPolicy, footprint: Footprint = NOWHERE) -> None:
        self._table = CommandTable(policy.commands)
        self._paths = PathRules([*policy.protected_paths, *footprint.paths])

    def command(self, command: str | Sequence[str], places: Places) -> Assessment:
        """Judge a script, or an argv that no shell expands."""
        found = Inspection(self._paths, site_of(places))
        try:
            tree = parse(clean(command), found.budget) if isinstance(command, str) else _as_command(command)
            Walker(self._table, found).run_whole(tree, State(found.site.cwd, {}))
        except Unparsable:
            found.report(checks.UNPARSED)
        except TooComplex:
            found.report(checks.TOO_COMPLEX)
        except Exception:  # a fault here must hold one command, not stop every verdict behind it
            found.report(checks.FAILED)
        return found.assessment()

    def path(self, path: str, access: Literal["read", "write", "delete"], places: Places) -> Assessment:
        """Judge a file tool's path. For reading, it may be a folder to search or a glob."""
        found = Inspection(self._paths, site_of(places))
        state = State(found.site.cwd, {})
        if "\0" in path:
            return checks.UNRESOLVED_PATH
        path = clean(path).strip().removeprefix("file://") or "."
        if match := _LEADING_VARIABLE.match(path):
            path = state.lookup(match[1] or match[2])[0] + path[match.end() :]
        path = "./-" if path == "-" else path
        try:
            if access == "read":
                for word in expand_braces((Text(path, False),), found.budget):
                    pattern = "".join(part.text for part in word if isinstance(part, Text))
                    found.touch(as_glob(pattern), "read_tree", state)
            else:
                found.touch(path, access, state)
        except TooComplex:
            found.report(checks.TOO_COMPLEX)
        return found.assessment()


def _as_command(argv: Sequence[str]) -> Command:
    if any("\0" in word for word in argv):
        raise Unparsable("an argument holds NUL")
    return Command([(Text(clean(word), True),) for word in argv])
