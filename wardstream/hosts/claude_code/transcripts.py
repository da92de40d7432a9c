"""Which sessions a fork's history came from. No event says so; the host's transcript does."""
# ruff: noqa: PTH123

from __future__ import annotations

import json
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

_POLL_SECONDS = 0.05


def ancestors_of(event: Json, deadline: float) -> set[str]:
    """Empty if they are not known by the deadline. The host writes a fork's transcript late, and in one go."""
    while True:
        try:
            if ancestors := _sessions_in(event["transcript_path"], deadline) - {event["session_id"]}:
                return ancestors
        except (FileNotFoundError, ValueError):
            pass  # Not written yet, or only half.
        except (OSError, KeyError, TypeError, AttributeError):
            return set()
        if time.monotonic() + _POLL_SECONDS > deadline:
            return set()
        time.sleep(_POLL_SECONDS)


def _sessions_in(path: str, deadline: float) -> set[str]:
    sessions = set()
    with open(str(path), "rb") as lines:
        for line in lines:
            if time.monotonic() > deadline:
                raise TimeoutError
            if b'"requestSessionId"' in line or b'"forkedFrom"' in line or not line.endswith(b"\n"):
                row = json.loads(line)
                sessions |= {row.get("requestSessionId"), row.get("forkedFrom", {}).get("sessionId")}
    return {session for session in sessions if isinstance(session, str)}
