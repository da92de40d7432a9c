"""Claude Code, as `wardstream hooks` sees it."""

from pathlib import Path

from wardstream.hosts.claude_code import settings
from wardstream.hosts.claude_code.status import installation_of
from wardstream.hosts.hook.installer import Installer
from wardstream.hosts.hook.installing import own_program
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.status import Installation


class ClaudeCodeInstaller(Installer):
    title = "Claude Code"
    places = settings.PLACES

    def path(self, place: str, project: Path) -> Path:
        return settings.settings_path(place, project)

    def options_in(self, path: Path) -> Options:
        return settings.settings_file(path).options()

    def install(self, path: Path, options: Options) -> bool:
        return settings.settings_file(path).replace_hooks(settings.hook_entries(own_program(), options))

    def uninstall(self, path: Path) -> bool:
        return settings.settings_file(path).replace_hooks({})

    def installation(self, project: Path) -> Installation:
        return installation_of(project)
