"""A request on its way to the decide stage, and its form on a topic."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, ValidationError

from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.canonical import canonical_json
from wardstream.topics.encoding import Json, RepeatedKey, json_digest, parse_bounded, to_json
from wardstream.topics.fields import FilePath, Name
from wardstream.topics.footprint import Footprint
from wardstream.topics.kinds import REQUESTS_BY_TOPIC
from wardstream.topics.names import Topic
from wardstream.topics.reading import Reading, ToolReading
from wardstream.topics.requests import DEFAULT_AGENT, GateRequest, Request, parse_request
from wardstream.topics.validation import Strict, describe

_NOT_IN_DIGEST = ("event_id", "agent_id", "traceparent")
_NO_AFTER = (
    "after: required on a topic, where a gate can overtake a message; "
    "list the event_ids of the session's unanswered messages, or give []"
)


class Gateway(Strict):
    """What the gateway that passed a gate on knows. It can only make the verdict stricter."""

    is_scanning: bool = Field(
        False, description="A message of the session came first, and has no verdict yet."
    )
    paths: list[FilePath] = Field([], max_length=16)
    ports: list[int] = Field([], max_length=16)
    pids: list[int] = Field([], max_length=16)

    @property
    def footprint(self) -> Footprint:
        return Footprint(tuple(self.paths), tuple(self.ports), tuple(self.pids))


class Envelope(Strict):
    """What a topic event has beyond the HTTP request."""

    v: Literal[1]
    kind: Name
    sent_at: float = Field(ge=0, lt=1e11, description="Unix time in seconds.")
    reply_partition: int = Field(ge=0, description="The partition of `verdicts` that the sender reads.")
    principal: Name | None = Field(None, description="The token that a gateway saw.")
    gateway: Gateway | None = None


_ENVELOPE_FIELDS = tuple(Envelope.model_fields)


@dataclass(frozen=True, slots=True)
class Event:
    topic: Topic
    request: Request
    event_id: str
    digest: str
    sent_at: float
    principal: str | None = None
    reply_partition: int | None = None
    reading: Reading | None = None
    gateway: Gateway | None = None
    tool_readings: Sequence[ToolReading] | None = None


@dataclass(frozen=True, slots=True)
class BadInput:
    """Input that is no event, with whatever could be read of it so that the sender can be told."""

    code: str
    message: str
    kind: str | None = None
    event_id: str | None = None
    agent_id: str | None = None
    digest: str | None = None
    principal: str | None = None
    reply_partition: int | None = None

    @classmethod
    def from_event(cls, event: Event, refusal: Refusal) -> Self:
        request = event.request
        ids = (request.kind, event.event_id, request.agent_id, event.digest, event.principal)
        return cls(refusal.code, refusal.message, *ids, event.reply_partition)


def without_nulls(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def request_digest(kind: str, fields: Json) -> str:
    """A verdict repeats the two ids as they are, and a retry under a new span is the same event."""
    covered = {**{name: value for name, value in fields.items() if name not in _NOT_IN_DIGEST}, "kind": kind}
    if fields.get("digest_form") == "rfc8785":
        return hashlib.sha256(canonical_json(covered)).hexdigest()
    return json_digest(covered)


def new_event(
    topic: Topic,
    kind: str,
    fields: Json,
    *,
    sent_at: float,
    principal: str | None,
    gateway: Gateway | None = None,
) -> Event:
    """Check a request whose fields hold an `event_id` and no nulls."""
    request = parse_request(kind, fields)
    return Event(
        topic, request, fields["event_id"], request_digest(kind, fields), sent_at, principal, gateway=gateway
    )


def encode_event(
    kind: str,
    fields: Json,
    *,
    sent_at: float,
    reply_partition: int,
    principal: str | None,
    gateway: Gateway | None = None,
) -> bytes:
    envelope = {"v": 1, "kind": kind, "sent_at": sent_at, "reply_partition": reply_partition}
    return to_json(
        without_nulls(
            {**fields, **envelope, "principal": principal, "gateway": gateway and gateway.model_dump()}
        )
    )


def decode_event(topic: Topic, value: bytes, *, default_event_id: str) -> Event | BadInput:
    """Never raises: anything at all may be on a topic."""
    if len(value) > limits.EVENT_SIZE:
        return BadInput("too_large", f"the event is over the limit of {limits.EVENT_SIZE:,} bytes")
    fields: Json = {}
    given: Json = {}
    try:
        fields = {"event_id": default_event_id, **without_nulls(parse_bounded(value))}
        given = {name: fields.pop(name) for name in _ENVELOPE_FIELDS if name in fields}
        envelope = _envelope(topic, given)
        request = parse_request(envelope.kind, fields)
        if isinstance(request, GateRequest) and "after" not in fields and envelope.gateway is None:
            raise Refusal("invalid_request", _NO_AFTER)
    except RepeatedKey as refusal:
        fields = {"event_id": default_event_id, **without_nulls(refusal.sent)}
        return _salvage(refusal, {name: fields.pop(name, None) for name in _ENVELOPE_FIELDS}, fields)
    except Refusal as refusal:
        return _salvage(refusal, given, fields)
    digest = request_digest(envelope.kind, fields)
    return Event(
        topic,
        request,
        fields["event_id"],
        digest,
        envelope.sent_at,
        envelope.principal,
        envelope.reply_partition,
        gateway=envelope.gateway if isinstance(request, GateRequest) else None,
    )


def _envelope(topic: Topic, given: Json) -> Envelope:
    try:
        envelope = Envelope.model_validate(given)
    except ValidationError as error:
        raise Refusal("invalid_request", describe(error, Envelope)) from None
    if envelope.kind not in REQUESTS_BY_TOPIC[topic]:
        raise Refusal("wrong_topic", f"`{topic}` carries only {', '.join(REQUESTS_BY_TOPIC[topic])}")
    return envelope


def as_id(value: object) -> str | None:
    return value if isinstance(value, str) and len(value) <= limits.ID_LENGTH else None


def as_index(value: object) -> int | None:
    return value if type(value) is int else None


def _salvage(refusal: Refusal, envelope: Json, fields: Json) -> BadInput:
    kind = as_id(envelope.get("kind"))
    try:
        digest = request_digest(kind, fields) if kind else None
    except (ValueError, RecursionError):
        digest = None
    return BadInput(
        refusal.code,
        refusal.message,
        kind=kind,
        event_id=as_id(fields.get("event_id")),
        agent_id=as_id(fields.get("agent_id", DEFAULT_AGENT)) if fields else None,
        digest=digest,
        reply_partition=as_index(envelope.get("reply_partition")),
    )
