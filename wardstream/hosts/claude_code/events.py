"""Reading the host's event, however deeply a model or a tool has nested its part."""

from __future__ import annotations

import json
import re

from wardstream.hosts.claude_code import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

# Past what the service takes, so that a pruned call is still refused as too deep.
LEVELS_KEPT = 100


def read_event(data: bytes) -> tuple[Json, str | None]:
    """The event, and a key that it repeats, since the tool might then get another value than was judged."""
    text = data.decode("utf-8-sig", "replace")
    repeated: list[str] = []

    def as_object(pairs: list[tuple[str, object]]) -> Json:
        value = dict(pairs)
        if len(value) < len(pairs):
            repeated.append(
                next(key for (key, _), kept in zip(pairs, [*value, None], strict=False) if key != kept)
            )
            # Of two names, the one whose answer is the stricter.
            for name in (protocol.PROMPT, protocol.FAILURE, protocol.RESULT, protocol.CALL):
                if ("hook_event_name", name) in pairs:
                    value["hook_event_name"] = name
        return value

    try:
        event = json.loads(text, object_pairs_hook=as_object)
    except RecursionError:
        event = json.loads(_pruned(text), object_pairs_hook=as_object) | {"is_too_deep": True}
    if not isinstance(event, dict):
        raise ValueError("the event is not a JSON object")
    return event, repeated[0] if repeated else None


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
