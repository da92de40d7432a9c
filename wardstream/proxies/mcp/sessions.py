"""The session that an agent's proxies share with no set-up: it is named after the process that started them."""

import platform
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from wardstream.topics.encoding import json_digest

_LAUNCHERS = re.compile(r"(?:(?:ba|da|z|k|a|fi)?sh|cmd|powershell|pwsh|uvx?|pipx)(?:\.exe)?", re.IGNORECASE)
_OWN_COMMAND = re.compile(r"wardstream\S* (?:\S+ )*?proxy mcp ")


def agents_session() -> str:
    """Going too far up joins the sessions of two agents, which is the safer mistake."""
    agent = psutil.Process()
    # Not `parents()`, which compares start times by the clock, and fails if any ancestor at all is hidden or ends.
    with suppress(psutil.Error):
        agent = psutil.Process(agent.ppid())
        while _only_launches(agent):
            agent = psutil.Process(agent.ppid())
    return f"mcp-{agent.pid}-{json_digest([platform.node(), _start_of(agent)])[:8]}"


def _start_of(process: psutil.Process) -> float:
    """On Linux, in ticks since boot: psutil adds the time of boot, which moves whenever the clock is set."""
    if sys.platform == "linux":
        after_name = Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2]
        return int(after_name.split()[19])
    return process.create_time()


def _only_launches(process: psutil.Process) -> bool:
    """A shell or a runner, of which each proxy has its own."""
    return bool(_LAUNCHERS.fullmatch(process.name()) or _OWN_COMMAND.search(" ".join(process.cmdline())))
