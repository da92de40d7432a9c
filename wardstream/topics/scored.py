"""The `scored` topic: a message with its reading in place of its text."""

import json
from dataclasses import fields
from typing import Any

from wardstream.errors import Refusal
from wardstream.topics.encoding import Json, to_json
from wardstream.topics.events import BadInput, Event
from wardstream.topics.kinds import REQUESTS_BY_TOPIC
from wardstream.topics.names import Topic
from wardstream.topics.reading import FieldClue, Reading
from wardstream.topics.requests import parse_request


def _as_json(instance: Any) -> Json:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _reading(fields: list[list[Any]], **rest: Any) -> Reading:
    return Reading(fields=[FieldClue(*clue) for clue in fields], **rest)


def encode_scored(item: Event | BadInput, origin: int) -> bytes:
    """`origin` is the offset on `messages`, by which a message that was forwarded twice is known."""
    if isinstance(item, BadInput):
        return to_json({"v": 1, "origin": origin, "bad_input": _as_json(item)})
    event = _as_json(item) | {
        "request": item.request.model_dump(exclude_none=True),
        "reading": item.reading and _as_json(item.reading),
    }
    return to_json({"v": 1, "origin": origin, "kind": item.request.kind, "event": event})


def decode_scored(value: bytes) -> tuple[Event | BadInput, int | None]:
    try:
        scored = json.loads(value)
        origin = int(scored["origin"])
        if "bad_input" in scored:
            return BadInput(**scored["bad_input"]), origin
        if scored["kind"] not in REQUESTS_BY_TOPIC[Topic.MESSAGES]:
            raise ValueError(scored["kind"])
        event = scored["event"]
        event["topic"] = Topic.MESSAGES
        event["request"] = parse_request(scored["kind"], event["request"])
        event["reading"] = event["reading"] and _reading(**event["reading"])
        return Event(**event), origin
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError, Refusal):
        return BadInput("invalid_request", "the classify stage did not write this event"), None
