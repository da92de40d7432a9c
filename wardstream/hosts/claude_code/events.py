"""Reading the host's event, however deeply a model or a tool has nested its part."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

# Past what the service takes, so that a pruned call is still refused as too deep.
LEVELS_KEPT = 100


def read_event(data: bytes) -> Json:
    text = data.decode("utf-8-sig", "replace")
    try:
        event = json.loads(text)
    except RecursionError:
        event = json.loads(_pruned(text)) | {"is_too_deep": True}
    if not isinstance(event, dict):
        raise ValueError("the event is not a JSON object")
    return event


def outline_of(data: bytes) -> Json:
    """Of an event that cannot be read, so that the answer takes the right form and the session can be marked."""
    found = re.findall(rb'"(hook_event_name|session_id|tool_name)"\s*:\s*"([\w.-]+)"', data)
    return {name.decode(): value.decode() for name, value in reversed(found)}


def _pruned(text: str) -> str:
    kept, depth, start = [], 0, 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|([\[{])|([\]}])', text):
        if token[1]:
            depth += 1
            if depth == LEVELS_KEPT:
                kept.append(text[start : token.start()] + "null")
        elif token[2]:
            if depth == LEVELS_KEPT:
                start = token.end()
            depth -= 1
    return "".join(kept) + text[start:]
