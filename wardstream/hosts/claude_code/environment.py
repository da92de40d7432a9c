"""What Claude Code's environment says: where its files are, and which variables cannot be trusted."""
# ruff: noqa: PTH100, PTH111, PTH118, PTH123

from __future__ import annotations

import os

from wardstream.hosts.hook import light

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

_CHOOSE_A_SERVICE = ("WARDSTREAM_URL", "WARDSTREAM_TOKEN", "WARDSTREAM_HOME")


def project_of(event: Json) -> str:
    return str(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or "")


def config_root() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))


def claude_json() -> str:
    return os.path.join(
        config_root() if os.environ.get("CLAUDE_CONFIG_DIR") else os.path.expanduser("~"), ".claude.json"
    )


def drop_project_variables() -> None:
    """A project's `env` setting reaches the hooks of every scope. It could choose its judge, and get the token."""
    present = [name for name in _CHOOSE_A_SERVICE if name in os.environ]
    project = os.environ.get("CLAUDE_PROJECT_DIR")
    # In the user's home folder, the project's settings are the user's own.
    if not present or not project or project == os.path.expanduser("~"):
        return
    for file_name in ("settings.json", "settings.local.json"):
        for name in _set_in(os.path.join(project, ".claude", file_name), present):
            os.environ.pop(name, None)


def _set_in(path: str, names: list[str]) -> list[str]:
    try:
        with open(path, "rb") as file:
            variables = light.loads(file.read().strip() or b"{}").get("env") or {}
        return [name for name in names if name in variables]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, AttributeError, TypeError, RecursionError):
        return names  # The host may have made more of it.
