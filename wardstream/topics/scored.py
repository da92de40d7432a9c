"""The `scored` topic: a message with its reading in place of its text.

Workers are upgraded one at a time, so writer and reader may be of different releases:
- A reader passes over what it does not know of a reading, and decides as its own release would have. So a new field
  needs a default, and the old ones keep their meaning. If it would be unsafe to pass over, raise `VERSION`.
- What the sender wrote is never passed over. The request has only those fields, and an unknown one refuses it.
- What cannot be read is refused with a reply, so the fields that lead back to the sender stay in every version.
"""

import json
from dataclasses import fields
from typing import Any

import msgspec

from wardstream.errors import Refusal
from wardstream.topics.encoding import Json, to_json
from wardstream.topics.events import BadInput, Event, as_id, as_index
from wardstream.topics.kinds import REQUESTS_BY_TOPIC
from wardstream.topics.names import Topic
from wardstream.topics.reading import FieldClue, Reading, ToolReading
from wardstream.topics.requests import ClassifyRequest, parse_request

VERSION = 1

_UNREADABLE = (
    "the decide worker cannot read what the classify worker made of this: upgrade the older of the two"
)


class _Forwarded(msgspec.Struct):
    request: Json
    event_id: str
    digest: str
    sent_at: float
    principal: str | None
    reply_partition: int | None
    reading: Json | None
    tool_readings: list[ToolReading] | None = None


def encode_scored(item: Event | BadInput, origin: int) -> bytes:
    """`origin` is the offset on `messages`, by which a message that was forwarded twice is known."""
    if isinstance(item, BadInput):
        return to_json({"v": VERSION, "origin": origin, "bad_input": _as_json(item)})
    given = {"agent_id", *item.request.model_fields_set}
    event = _as_json(item) | {
        "request": item.request.model_dump(include=given, exclude_none=True),
        "reading": item.reading and _reading_as_json(item.reading),
        "tool_readings": msgspec.to_builtins(item.tool_readings),
    }
    return to_json({"v": VERSION, "origin": origin, "kind": item.request.kind, "event": event})


def decode_scored(value: bytes) -> tuple[Event | BadInput, int | None]:
    """With its `origin`. Never raises: anything at all may be on a topic."""
    try:
        scored = _object(json.loads(value))
    except (ValueError, RecursionError):
        scored = {}
    if (origin := as_index(scored.get("origin"))) is None:
        return _unreadable(scored), None
    try:
        if "bad_input" in scored:
            return msgspec.convert(scored["bad_input"], BadInput), origin
        return _event(scored), origin
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError, Refusal):
        return _unreadable(scored), origin


def _event(scored: Json) -> Event:
    if scored["v"] != VERSION or scored["kind"] not in REQUESTS_BY_TOPIC[Topic.MESSAGES]:
        raise ValueError("of another version or kind")
    sent = msgspec.convert(scored["event"], _Forwarded)
    request = parse_request(scored["kind"], sent.request)
    reading = _reading(sent.reading or {}) if isinstance(request, ClassifyRequest) else None
    tools = sent.tool_readings or []
    if not all(tool.score is None or 0 <= tool.score <= 1 for tool in tools):
        raise ValueError("no score")
    return Event(
        Topic.MESSAGES,
        request,
        sent.event_id,
        sent.digest,
        sent.sent_at,
        sent.principal,
        sent.reply_partition,
        reading,
        tool_readings=sent.tool_readings,
    )


def _reading(given: Json) -> Reading:
    clues = [clue[: len(FieldClue._fields)] for clue in given["fields"]]
    reading = msgspec.convert(given | {"fields": clues}, Reading)
    # NaN, or a score on another scale, could be below every threshold.
    scores = [reading.score, *(cut.score for cut in reading.cuts)]
    if not all(0 <= score <= 1 for score in scores if score is not None):
        raise ValueError("no score")
    return reading


def _unreadable(scored: Json) -> BadInput:
    if "bad_input" in scored:
        sent = _object(scored["bad_input"])
    else:
        sent = _object(scored.get("event"))
        sent = sent | {"kind": scored.get("kind"), "agent_id": _object(sent.get("request")).get("agent_id")}
    if (reply_partition := as_index(sent.get("reply_partition"))) is None:
        return BadInput("invalid_request", "the classify stage did not write this event")
    kind, event_id, agent_id, digest, principal = (
        as_id(sent.get(name)) for name in ("kind", "event_id", "agent_id", "digest", "principal")
    )
    return BadInput(
        "internal_error", _UNREADABLE, kind, event_id, agent_id, digest, principal, reply_partition
    )


def _reading_as_json(reading: Reading) -> Json:
    return _as_json(reading) | {"cuts": [_as_json(cut) for cut in reading.cuts]}


def _as_json(instance: Any) -> Json:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
