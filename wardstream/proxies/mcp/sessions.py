"""The session that an agent's proxies share with no set-up: it is named after the process that started them."""

import platform
import re
import sys
from contextlib import suppress

import psutil

from wardstream.topics.encoding import json_digest

_LAUNCHERS = re.compile(r"(?:(?:ba|da|z|k|a|fi)?sh|cmd|powershell|pwsh|uvx?|pipx)(?:\.exe)?", re.IGNORECASE)
_OWN_COMMAND = re.compile(r"wardstream\S* (?:\S+ )*?proxy mcp ")


def agents_session() -> str:
    """Going too far up joins the sessions of two agents, which is the safer mistake."""
    agent = psutil.Process()
    with suppress(psutil.Error):
        for agent in psutil.Process().parents():
            if not _only_launches(agent):
                break
    # Linux reckons a start from the time of boot, which moves whenever the clock is set.
    started = agent.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0)
    return f"mcp-{agent.pid}-{json_digest([platform.node(), round(started, 2)])[:8]}"


def _only_launches(process: psutil.Process) -> bool:
    """A shell or a runner, of which each proxy has its own."""
    return bool(_LAUNCHERS.fullmatch(process.name()) or _OWN_COMMAND.search(" ".join(process.cmdline())))
