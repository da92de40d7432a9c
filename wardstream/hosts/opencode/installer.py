"""opencode loads each file in its `plugins` folder, so no settings need a change."""

import os
from pathlib import Path

from wardstream.hosts.plugin.installer import PluginInstaller

# opencode would skip a plugin that does not load, in silence.
_ENTRY = """// Written by `wardstream hooks install --host opencode`.
const settings = %s;

async function server(host) {
  try {
    return (await import("./wardstream/hosts/opencode/plugin.ts")).default(settings, host);
  } catch (error) {
    const refuse = async () => {
      throw new Error(`wardstream: the plugin cannot start, so no tool may run. Install it again. (${error})`);
    };
    return settings.onFailure === "continue" ? {} : { "tool.execute.before": refuse };
  }
}

export default { id: "wardstream", server };
"""


class OpencodeInstaller(PluginInstaller):
    name = title = "opencode"
    coverage_gaps = (
        "the admission of MCP servers, skills and plugins",
        "AGENTS.md, a command's template, and shell commands that you type with !",
        "images",
        "any run with --pure, which loads no plugin",
    )

    def path(self, place: str, project: Path) -> Path:
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config, "opencode", "plugins", "wardstream").absolute()

    def entry_files(self, folder: Path, settings: str) -> dict[Path, str]:
        return {folder.with_suffix(".js"): _ENTRY % settings}
