"""Our entries in Claude Code's settings files."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from wardstream.hosts.claude_code.environment import config_root
from wardstream.hosts.claude_code.events import KINDS
from wardstream.hosts.claude_code.host import HOST
from wardstream.hosts.claude_code.last_resort import last_answer
from wardstream.hosts.hook.host import CALL, COMMAND, HOST_MARGIN_SECONDS, RESULT, START
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.settings import SettingsFile
from wardstream.topics.encoding import Json

PLACES = ("user", "project", "local")


def settings_path(place: str, project: Path) -> Path:
    if place == "user":
        return Path(config_root(), "settings.json")
    return project / ".claude" / ("settings.json" if place == "project" else "settings.local.json")


def settings_file(path: Path) -> SettingsFile:
    return SettingsFile(path, HOST, "Claude Code")


def hook_entries(program: Sequence[str], options: Options) -> Json:
    """The `hooks` section that runs the hook with these flags."""
    command, holds = shlex.join([*program, "hook", *options.arguments]), options.on_failure != "continue"
    entries = {}
    for event, kind in KINDS.items():
        if options.send == "selectors" and kind not in (START, COMMAND, CALL):
            continue
        handler = {
            "type": "command",
            "command": command + f" || echo {shlex.quote(last_answer(event))}" * holds,
            "timeout": round(options.patience(kind) + HOST_MARGIN_SECONDS),
        }
        if holds and kind == CALL:
            handler["onFailure"] = "block"  # For when the hook hangs before it can keep its own time.
        entries[event] = [({"matcher": "*"} if kind in (CALL, RESULT) else {}) | {"hooks": [handler]}]
    return entries


def installed_options(project: Path) -> Options:
    """The flags of the installed hook, so that status and refresh see what it sees."""
    for place in reversed(PLACES):
        options = settings_file(settings_path(place, project)).options()
        if len(options.arguments) > 1:
            break
    return options
