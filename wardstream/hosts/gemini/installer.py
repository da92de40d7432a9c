"""Gemini CLI, as `wardstream hooks` sees it."""

import os
from collections.abc import Iterator
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.hosts.gemini.host import HOST
from wardstream.hosts.hook.settings import SettingsFile
from wardstream.hosts.hook.textual_installer import TextualInstaller
from wardstream.hosts.jsonc import JsonFile


class GeminiInstaller(TextualInstaller):
    title = "Gemini CLI"
    host = HOST
    may_have_comments = True
    ticks_a_second = 1000
    users_step = "Gemini CLI runs hooks only in the folders that you trust."
    coverage_gaps = (
        "GEMINI.md, MCP servers' own descriptions, images, and commands that you type after !",
        "who wrote a prompt: piped input and the text of a custom command count as yours",
        "any time that hooks are switched off or late, or the folder is not trusted",
    )

    def path(self, place: str, project: Path) -> Path:
        home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute()
        return (project if place == "project" else home) / ".gemini" / "settings.json"

    def obstacles(self, files: list[SettingsFile], project: Path) -> Iterator[str]:
        ours = [
            entry.handler.get("name") or entry.handler["command"] for one in files for entry in one.entries()
        ]
        for file in files:
            disabled = _setting(file, "hooksConfig", "disabled")
            if _setting(file, "hooksConfig", "enabled") is False:
                yield f"{file.path} switches hooks off, with hooksConfig.enabled"
            elif isinstance(disabled, list) and any(name in disabled for name in ours):
                yield f"{file.path} lists the hook in hooksConfig.disabled"
        trusts_all = _setting(files[0], "security", "folderTrust", "enabled") is False
        if ours and not (trusts_all or _is_trusted(project, files[0].path.with_name("trustedFolders.json"))):
            yield f"Gemini CLI does not trust {project}, and runs no hook there: use /permissions in it"


def _setting(file: SettingsFile, *keys: str) -> object:
    value: object = file.value
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_trusted(project: Path, usual_list: Path) -> bool:
    """The longest rule that covers a folder decides."""
    if (said := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return said == "true"
    path = Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual_list)
    try:
        rules = {**JsonFile(path.read_text(encoding="utf-8")).value}
    except (OSError, ValueError, TypeError, RecursionError, WardstreamError):
        return False
    for rule in sorted(rules, key=len, reverse=True):
        if project.is_relative_to(
            (Path(rule).parent if rules[rule] == "TRUST_PARENT" else Path(rule)).resolve()
        ):
            return rules[rule] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False
