"""Codex, as `wardstream hooks` sees it."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path

from wardstream.hosts.codex import terminals
from wardstream.hosts.codex.host import HOST
from wardstream.hosts.codex.trust import is_trusted
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.settings import SettingsFile
from wardstream.hosts.hook.status import Installation
from wardstream.hosts.hook.textual_installer import TextualInstaller

_TERMINALS = f"features.{terminals.FEATURE}"
_HOW_TO_TRUST = "start `codex`, and trust wardstream's hooks under /hooks"


class CodexInstaller(TextualInstaller):
    title = "Codex"
    host = HOST
    users_step = (
        f"Codex skips a new or changed hook until you trust it: {_HOW_TO_TRUST}.\n"
        f"No hook sees what is typed into a running command, so config.toml should keep {_TERMINALS} = false."
    )
    coverage_gaps = (
        "what a command prints before it has ended",
        "a tool's error, and web searches, which run at the provider",
        "AGENTS.md, skills, MCP servers' own descriptions, and images",
        "any time that hooks are switched off, untrusted or late",
    )

    def path(self, place: str, project: Path) -> Path:
        if place == "project":
            return project / ".codex" / "hooks.json"
        named = os.environ.get("CODEX_HOME")
        return (Path(named).resolve() if named else Path.home() / ".codex") / "hooks.json"

    def install(self, path: Path, options: Options) -> bool:
        return super().install(path, options) | terminals.switch_off(path.with_name("config.toml"))

    def uninstall(self, path: Path) -> bool:
        return super().uninstall(path) | terminals.restore(path.with_name("config.toml"))

    def installation(self, project: Path) -> Installation:
        found = super().installation(project)
        configs = [self.path(place, project).with_name("config.toml") for place in self.places]
        if found.places and not terminals.are_off(configs):
            found.advice.append(
                f"the model can type into a command unjudged: set {_TERMINALS} = false in config.toml"
            )
        return found

    def obstacles(self, files: list[SettingsFile], project: Path) -> Iterator[str]:
        states = {}
        for file in files:
            path = file.path.with_name("config.toml")
            try:
                config = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
                if any(config.get("features", {}).get(name) is False for name in ("hooks", "codex_hooks")):
                    yield f"{path} switches hooks off, under `features`"
                if file is files[0]:
                    states = {**config.get("hooks", {}).get("state", {})}
            except (ValueError, AttributeError, TypeError) as error:
                yield f"{path} cannot be read: {error}"
            if events := [one.event for one in file.entries() if not is_trusted(one, file.path, states)]:
                yield f"Codex does not trust the hooks for {', '.join(events)} yet, and skips them: {_HOW_TO_TRUST}"
