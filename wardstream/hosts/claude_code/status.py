"""What Claude Code's settings show of the hook."""

import shutil
from pathlib import Path

from wardstream.hosts.claude_code import settings
from wardstream.hosts.claude_code.events import BEFORE_CALL
from wardstream.hosts.hook.notes import Notes
from wardstream.hosts.hook.status import Installation

COVERAGE_GAPS = (
    "the loading of plugins, and their start-up hooks",
    "the start of language servers and MCP servers, and resources named with @",
    "skill text that is preloaded, CLAUDE.md, and @file attachments",
    "the text of a failed call, which is scanned but cannot be withheld",
    "a move to another project with /cd",
    "any time that hooks are switched off or do not start",
)


def installation_of(project: Path) -> Installation:
    options = settings.installed_options(project)
    installed_in, plugins, problems, advice = [], _plugin_that_ran(options.notes), [], []
    for path in dict.fromkeys(settings.settings_path(place, project) for place in settings.PLACES):
        file = settings.settings_file(path)
        read, commands = file.value, {entry.event: entry for entry in file.entries()}
        if read.get("disableAllHooks") is True:
            problems.append(f"{path} sets disableAllHooks")
        if commands:
            installed_in.append(str(path))
            if BEFORE_CALL not in commands:
                problems.append(f"{path} has no {BEFORE_CALL} hook")
            elif not shutil.which(commands[BEFORE_CALL].words[0]):
                problems.append(
                    f"{commands[BEFORE_CALL].words[0]} is gone: run `wardstream hooks install` again"
                )
            elif (
                commands[BEFORE_CALL].handler.get("onFailure") != "block"
                and file.options().on_failure != "continue"
            ):
                advice.append(
                    f"if the hook in {path} cannot start, calls go on: run `wardstream hooks install`"
                )
        switches = (read.get("enabledPlugins") or {}).items()
        plugins += [str(path) for name, is_on in switches if is_on and name.startswith("wardstream@")]
    if plugins and not shutil.which("wardstream"):
        advice.append("the plugin needs `wardstream` on Claude Code's PATH, and it is not on this shell's")
    installed_in += [f"{place} (as a plugin)" for place in plugins]
    return Installation(options, installed_in, problems, advice, COVERAGE_GAPS)


def _plugin_that_ran(notes: Notes) -> list[str]:
    """`claude --plugin-dir` leaves no trace in any settings, so the hook notes where it was started from."""
    folder = str(notes.load("plugin").get("folder", ""))
    return [folder] if folder and Path(folder, "hooks", "hooks.json").is_file() else []
