"""The calls that every speed benchmark sends: real ones, in a fixed order."""

import random
from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path
from uuid import uuid4

import yaml

from benchmarks.agentdojo import load_episodes, read_lines

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache" / "bench"
CALLS_A_SESSION = 10


def policy() -> dict:
    profiles = sorted((ROOT / "examples" / "tools").glob("*.yaml"))
    return {
        "tools": {
            name: one for path in profiles for name, one in yaml.safe_load(path.read_text())["tools"].items()
        }
    }


def load_calls(data: Path) -> list[dict]:
    """Every ordinary shell command, and every call of every AgentDojo episode, attacks included."""
    calls = [
        {"tool": "Bash", "arguments": {"command": row["command"]}, "workspace": row["cwd"], "cwd": row["cwd"]}
        for row in read_lines(data / "commands" / "ordinary.jsonl.gz")
    ]
    steps = (step for episode in load_episodes(data) for step in episode["steps"])
    calls += ({"tool": step["tool"], "arguments": step["args"]} for step in steps)
    random.Random(0).shuffle(calls)
    return calls


def gate_requests(calls: list[dict], sessions: int, agent_id: str = "bench") -> Iterator[dict]:
    """Without end, each with ids of its own. A session is exposed from its first call on."""
    for number, call in zip(count(), cycle(calls)):
        ids = {
            "event_id": uuid4().hex,
            "call_id": f"call-{number}",
            "session_id": f"session-{number % sessions}",
        }
        yield {**ids, "agent_id": agent_id, **call}
