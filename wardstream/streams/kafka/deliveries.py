"""From a topic's bytes to what the decide stage takes."""

from dataclasses import replace
from functools import partial

import msgspec

from wardstream.errors import Refusal
from wardstream.streams.decide.intake import Arrival, Unread
from wardstream.streams.kafka.lanes import Input
from wardstream.streams.pool.sizes import READ_INLINE
from wardstream.topics.encoding import Json
from wardstream.topics.events import BadInput, Event
from wardstream.topics.names import Topic
from wardstream.topics.requests import DEFAULT_AGENT
from wardstream.topics.scored import decode_scored


class _Sender(msgspec.Struct):
    agent_id: str | None = None


def arrival_of(delivered: Input, partition: int, reply_partitions: int) -> Arrival[None]:
    position: Json = {"topic": delivered.topic, "offset": delivered.offset}
    item: Event | BadInput | Unread
    if delivered.topic == Topic.SCORED and not delivered.lost:
        scored, origin = decode_scored(delivered.value)
        item = _answerable(scored, reply_partitions)
        position |= {} if origin is None else {"origin": origin}
    elif (agent_id := _sender_if_large(delivered)) is not None:
        item = Unread(agent_id, partial(_read, delivered, partition, reply_partitions))
    else:
        item = _read(delivered, partition, reply_partitions)
    return Arrival(item, position, None, len(delivered.value))


def _sender_if_large(delivered: Input) -> str | None:
    """It skips every other value. Only a repeated key could mislead it, and such an event is refused."""
    if delivered.topic != Topic.ACTIONS or len(delivered.value) <= READ_INLINE:
        return None
    try:
        return msgspec.json.decode(delivered.value, type=_Sender).agent_id or DEFAULT_AGENT
    except (ValueError, RecursionError):
        return None


def _read(delivered: Input, partition: int, reply_partitions: int) -> Event | BadInput:
    return _answerable(delivered.decode(partition), reply_partitions)


def _answerable(item: Event | BadInput, reply_partitions: int) -> Event | BadInput:
    if item.reply_partition is None or 0 <= item.reply_partition < reply_partitions:
        return item
    if isinstance(item, Event):
        cause = f"reply_partition: `verdicts` has only {reply_partitions} partitions"
        item = BadInput.from_event(item, Refusal("invalid_request", cause))
    return replace(item, reply_partition=None)
