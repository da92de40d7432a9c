"""The sessions that a fork came from. The first line of each transcript names the one before."""

import json
import time
from pathlib import Path


def ancestors_of(transcript: object, deadline: float) -> set[str]:
    """Empty unless the line can be followed to its start."""
    found: set[str] = set()
    try:
        path = Path(str(transcript))
        sessions = path.parents[3]  # Above the year, the month and the day.
        while time.monotonic() < deadline:
            with path.open("rb") as file:
                parent = json.loads(file.readline())["payload"].get("forked_from_id")
            if parent is None:
                return found
            found.add(parent)
            path = next(sessions.glob(f"*/*/*/rollout-*-{parent}.jsonl"))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, StopIteration):
        pass
    return set()
