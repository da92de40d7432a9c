"""Where the evidence comes from."""

import sys
from dataclasses import dataclass
from pathlib import Path

_MANAGED_ROOT = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


@dataclass(frozen=True)
class Scope:
    """The configuration that one launch of Claude Code sees. Any of it may be absent."""

    config_root: Path
    project_root: Path | None
    claude_json: Path
    managed_root: Path = _MANAGED_ROOT
