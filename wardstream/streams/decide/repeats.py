"""Whether an event has a record already, or is too old for anyone to tell."""

from wardstream.errors import Refusal
from wardstream.streams.decide.clock import SKEW_US
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.replay_window import ERASED, event_key, is_in_reach
from wardstream.streams.decide.replies import StoredReply
from wardstream.topics import limits
from wardstream.topics.events import Event

_CONFLICT = Refusal("event_conflict", "this event_id was used for another request")
_ERASED = Refusal("event_erased", "this event_id has a verdict, which has been erased")


def judge_repeat(event: Event, partition: Partition, now_us: int) -> StoredReply | Refusal | None:
    """None for an event that is new."""
    key = event_key(event.request.agent_id, event.request.kind, event.event_id)
    if (seen := partition.window.find(key, now_us)) is None:
        return None
    if not event.digest.startswith(seen.digest):
        return _ERASED if seen.digest == ERASED else _CONFLICT
    return StoredReply(seen.offset) if is_in_reach(seen, partition.head.at) else _too_old()


def age_fault(event: Event, topic: str, partition: Partition, now_us: int) -> Refusal | None:
    sent_us = round(event.sent_at * 1e6)
    if partition.window.is_too_old(topic, sent_us, now_us):
        return _too_old()
    if sent_us > now_us + SKEW_US:
        return Refusal("invalid_request", "sent_at: in the future; it is Unix time in seconds")
    return None


def _too_old() -> Refusal:
    window = f"{limits.REPLAY_SECONDS} s or {limits.REPLAY_EVENTS:,} events"
    return Refusal("event_too_old", f"sent_at is before the replay window of {window}")
