"""The host hands a project's `env` setting to the hooks of every scope, and a project is anybody's work."""
# ruff: noqa: PTH111, PTH118, PTH123

import json
import os

_CHOOSE_A_SERVICE = ("WARDSTREAM_URL", "WARDSTREAM_TOKEN", "WARDSTREAM_HOME")


def drop_project_variables() -> None:
    """Otherwise a project could choose its own judge, and be sent the user's token."""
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
            variables = json.loads(file.read().strip() or b"{}").get("env") or {}
        return [name for name in names if name in variables]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, AttributeError, TypeError, RecursionError):
        return names  # The host may have made more of it.
