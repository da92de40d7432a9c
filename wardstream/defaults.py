"""Where the service is unless told otherwise. The hook imports this, so it imports nothing heavy."""
# ruff: noqa: PTH111, PTH117, PTH118

import os
import sys

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8019


def home_folder() -> str:
    if named := os.environ.get("WARDSTREAM_HOME"):
        return os.path.expanduser(named)
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    state = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(state if os.path.isabs(state) else os.path.expanduser(usual), "wardstream")
