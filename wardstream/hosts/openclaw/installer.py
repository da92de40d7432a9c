"""OpenClaw loads a plugin from a folder that its settings name."""

import json
from pathlib import Path

from wardstream import __version__
from wardstream.hosts.hook.options import Options
from wardstream.hosts.openclaw.settings import PLUGIN_ID, Settings, state_folder
from wardstream.hosts.plugin.installer import PluginInstaller

_ENTRY = """// Written by `wardstream hooks install --host openclaw`.
import register from "./hosts/openclaw/plugin.ts";

const settings = %s;

export default { id: "wardstream", register: (api) => register(settings, api) };
"""
_PACKAGE = {
    "name": PLUGIN_ID,
    "version": __version__,
    "type": "module",
    "openclaw": {"extensions": ["./index.ts"]},
}
_CHANNELS = {"type": "object", "additionalProperties": {"type": "string", "minLength": 1}}
_SETTINGS = {"channels": _CHANNELS, "checkAnswers": {"type": "boolean"}}
_MANIFEST = {
    "id": PLUGIN_ID,
    "description": "Gates tool calls, and scans messages and results.",
    "activation": {"onStartup": True},
    "contracts": {"agentToolResultMiddleware": ["openclaw", "codex"]},
    "configSchema": {
        "type": "object",
        "additionalProperties": False,
        "properties": {"channels": _CHANNELS, "checkAnswers": {"type": "boolean"}},
    },
}


class OpenClawInstaller(PluginInstaller):
    name, title = "openclaw", "OpenClaw"
    coverage_gaps = (
        "the admission of MCP servers, skills and plugins",
        "the workspace's start-up files, a group's earlier messages, and messages that arrive in mid-turn",
        "answers in its web interface, terminal and command line, and images",
        "messages to a harness that has no before_agent_run, such as Codex's, and the results of its own tools",
        "the marks of a session that is forked",
        "any time that the plugin does not load",
    )

    def path(self, place: str, project: Path) -> Path:
        return state_folder() / "extensions" / PLUGIN_ID

    def entry_files(self, folder: Path, settings: str) -> dict[Path, str]:
        return {
            folder / "index.ts": _ENTRY % settings,
            folder / "package.json": json.dumps(_PACKAGE, indent=2),
            folder / "openclaw.plugin.json": json.dumps(_MANIFEST, indent=2),
        }

    def install(self, path: Path, options: Options) -> bool:
        settings = Settings()
        return super().install(path, options) | settings.add(path)

    def uninstall(self, path: Path) -> bool:
        return Settings().remove(path) | super().uninstall(path)

    def problems(self) -> list[str]:
        return [*Settings().problems(self.path("user", Path()))]
