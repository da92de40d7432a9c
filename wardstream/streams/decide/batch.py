"""Turning inputs into records and replies. It folds each record at once, so the next input sees it."""

import logging
import os
import traceback
from dataclasses import dataclass
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.ledger.erasures import session_tag
from wardstream.ledger.notes import SigningKey
from wardstream.ledger.records import POLICY, SALT_SIZE, Record, seal
from wardstream.policy.approvals.answers import decide_expiry
from wardstream.policy.decide import decide
from wardstream.policy.outcome import Outcome, Recorded, RuntimeFacts, unique_after
from wardstream.streams.decide import chain_records
from wardstream.streams.decide.chain_records import Parts
from wardstream.streams.decide.clock import SKEW_US
from wardstream.streams.decide.partition import (
    REFUSAL,
    Partition,
    Revision,
    event_key,
    input_key,
)
from wardstream.streams.decide.queries import QUERIES, answer_query
from wardstream.streams.decide.replay_window import ERASED, is_in_reach
from wardstream.streams.decide.replies import reply_from
from wardstream.topics import limits
from wardstream.topics.encoding import Json
from wardstream.topics.events import BadInput, Event, Gateway
from wardstream.topics.footprint import Footprint
from wardstream.topics.names import partition_of_agent
from wardstream.topics.requests import (
    CheckpointRequest,
    ClassifyRequest,
    EraseRequest,
    ExportRequest,
    GateRequest,
    Ping,
    PolicyRequest,
)

logger = logging.getLogger(__name__)

EXPIRIES_A_BATCH = 1024
MADE_AGAIN = -1
"""In place of an offset: the topic was deleted and made again, so its offsets start anew."""
_FOR_EVERY_AGENT = (PolicyRequest, EraseRequest, ExportRequest)
_NO_GATEWAY = Gateway()
_CONFLICT = Refusal("event_conflict", "this event_id was used for another request")
_ERASED = Refusal("event_erased", "this event_id has a verdict, which has been erased")


@dataclass(frozen=True, slots=True)
class Delivery:
    item: Event | BadInput
    position: Json
    """The topic and, on Kafka, the `offset` in it and a scored message's `origin` on `messages`."""


class Stored(NamedTuple):
    """The reply is in the record at this offset."""

    offset: int


class Batch:
    """No reply of a batch may be sent, nor its partition used again, until `records` are durable."""

    def __init__(
        self,
        partition: Partition,
        at: int,
        now_us: int,
        footprint: Footprint,
        key: SigningKey | None = None,
    ) -> None:
        self.records: list[Record] = []
        self.sent_us: list[int] = []
        """When each request that got a verdict was sent."""
        self.held_calls: dict[int, Recorded] = {}
        self._partition = partition
        self._at = at
        self._footprint = footprint
        self._now_us = now_us
        self._clock = partition.clock.after_reading(now_us)
        self._key = key

    def record_what_is_due(self, retention_days_in_file: int | None) -> None:
        tables = self._partition.tables
        while len(self.records) < EXPIRIES_A_BATCH and (overdue := tables.next_overdue(self._now_us)):
            self._expire(*overdue)
        if erasure := chain_records.retention_erasure(self._partition, self._now_us, retention_days_in_file):
            self.record_own(erasure)

    def record_own(self, parts: Parts) -> None:
        """A record that no event asked for."""
        event_id = f"{parts.fields['kind']}-{unique_after(self._partition.head.hash)}"
        self._record({**parts.fields, "event_id": event_id}, parts.content)

    def take(self, delivery: Delivery) -> Json | Stored | None:
        item, position = delivery.item, delivery.position
        window = self._partition.window
        if isinstance(item, BadInput) and position.get("offset") == MADE_AGAIN:
            return self._refuse(item, position)
        is_old = "offset" in position and position["offset"] < self._partition.next_input.get(
            position["topic"], 0
        )
        if (is_old or "origin" in position) and (refusal := window.entries.get(input_key(position) or "")):
            return Stored(refusal.offset)
        if isinstance(item, Event):
            if isinstance(item.request, QUERIES):
                return self._answer_query(item)
            key = event_key(item.request.agent_id, item.request.kind, item.event_id)
            if seen := window.find(key, self._now_us):
                if not item.digest.startswith(seen.digest):
                    item = BadInput.from_event(item, _ERASED if seen.digest == ERASED else _CONFLICT)
                elif is_in_reach(seen, self._partition.head.at):
                    return Stored(seen.offset)
                else:
                    item = BadInput.from_event(item, _too_old())
        if is_old:
            return None  # Delivered again, long after it got its record.
        if isinstance(item, BadInput):
            return self._refuse(item, position)
        return self._decide_or_refuse(item, position)

    def _decide_or_refuse(self, event: Event, position: Json) -> Json:
        try:
            if (parts := self._parts_for(event, position["topic"])) is None:
                return self._answer_query(event)
        except Refusal as refusal:
            return self._refuse(BadInput.from_event(event, refusal), position)
        except Exception as error:
            # One event must not stop a partition. The error's own text is left out, as it may quote content.
            where = "".join(traceback.format_tb(error.__traceback__))
            logger.error("deciding event %a raised %s\n%s", event.event_id, type(error).__name__, where)
            return self._refuse(
                BadInput.from_event(event, Refusal("internal_error", "the rules failed on this")), position
            )
        fields, content = parts
        agent_id = None if isinstance(event.request, _FOR_EVERY_AGENT) else event.request.agent_id
        fields |= {"event_id": event.event_id, "agent_id": agent_id, "principal": event.principal}
        revision = fields.get("policy_revision") or self._revision().number
        content["reply"] = {**_ids_of(event), **content["reply"], "policy_revision": revision}
        content["sent_us"] = min(round(event.sent_at * 1e6), self._now_us)
        if "decision" in fields:
            self.sent_us.append(content["sent_us"])
        return self._record({**fields, "input": position}, content)

    def _parts_for(self, event: Event, topic: str) -> Parts | None:
        """None for a request that changes nothing."""
        request = event.request
        if isinstance(request, PolicyRequest):
            return chain_records.policy_revision(request, self._partition)
        self._revision()
        if fault := self._age_fault(event, topic):
            raise fault
        if isinstance(request, ExportRequest):
            return chain_records.export(request, self._key)
        if isinstance(request, EraseRequest):
            return self._erase(request)
        return _parts_of(self._decide(event))

    def _erase(self, request: EraseRequest) -> Parts | None:
        senders = chain_records.senders_to_erase(request, self._partition)
        sessions, calls_in = set(request.sessions), set(request.calls_in)
        for agent_id, approval_id, approval in list(self._partition.tables.pending()):
            tag = session_tag(agent_id, approval.session_id)
            is_open_call = approval.source_id is None and tag in calls_in
            if (agent_id, approval.source_id) in senders or tag in sessions or is_open_call:
                self._expire(agent_id, approval_id)
        return chain_records.requested_erasure(request, list(senders.values()))

    def _expire(self, agent_id: str, approval_id: str) -> None:
        fields, content = _parts_of(decide_expiry(agent_id, approval_id, self._partition.tables))
        self._record({**fields, "event_id": f"expiry-{approval_id}", "agent_id": agent_id}, content)

    def _age_fault(self, event: Event, topic: str) -> Refusal | None:
        sent_us = round(event.sent_at * 1e6)
        if self._partition.window.is_too_old(topic, sent_us, self._now_us):
            return _too_old()
        if sent_us > self._now_us + SKEW_US:
            return Refusal("invalid_request", "sent_at: in the future; it is Unix time in seconds")
        return None

    def _decide(self, event: Event) -> Outcome:
        partition, request, head = self._partition, event.request, self._partition.head
        home = partition_of_agent(request.agent_id, partition.partitions)
        if home != head.chain:
            raise Refusal("wrong_partition", f"this agent_id belongs on partition {home}, not {head.chain}")
        gateway = event.gateway or _NO_GATEWAY
        undecided = gateway.is_scanning or (
            isinstance(request, GateRequest)
            and any(
                event_key(request.agent_id, ClassifyRequest.kind, message) not in partition.window.entries
                for message in request.after
            )
        )
        runtime = RuntimeFacts(
            now_us=self._now_us,
            partition=head.chain,
            unique=unique_after(head.hash),
            offset=self._at + len(self.records),
            salt=os.urandom(12).hex(),
            footprint=self._footprint.joined(gateway.footprint),
            undecided_messages=undecided,
            held_calls=self.held_calls,
        )
        return decide(event, partition.tables, self._revision().policy, runtime)

    def _answer_query(self, event: Event) -> Json:
        if isinstance(event.request, CheckpointRequest) and self._key is None:
            return _ids_of(event) | {"error": chain_records.NO_KEY.as_json()}
        if isinstance(event.request, Ping) and self._age_fault(event, event.topic):
            apart = f"{abs(event.sent_at - self._now_us / 1e6):,.0f} s"
            cause = f"events from here are refused: the decide stage's clock is {apart} from their sent_at"
            return _ids_of(event) | {"error": Refusal("unavailable", cause).as_json()}
        return _ids_of(event) | answer_query(event.request, self._partition, self._now_us)

    def _refuse(self, bad: BadInput, position: Json) -> Json:
        head = self._partition.head
        fields = {
            "kind": REFUSAL,
            "event_id": bad.event_id or f"refusal-{unique_after(head.hash)}",
            "agent_id": bad.agent_id,
            "principal": bad.principal,
            "decision": "refused",
            "reasons": [bad.code],
            "input": position,
        }
        reply = {
            "kind": bad.kind,
            "event_id": bad.event_id,
            "agent_id": bad.agent_id,
            "request_digest": bad.digest,
            "error": {"code": bad.code, "message": bad.message},
        }
        return self._record(fields, {"reply": reply, "sent_us": self._now_us})

    def _record(self, fields: Json, content: Json) -> Json:
        partition = self._partition
        if partition.revision is not None and fields["kind"] != POLICY:
            fields |= {
                "policy_revision": partition.revision.number,
                "policy_digest": partition.revision.digest,
            }
        if source_id := content.get("source_id"):
            known = partition.tables.subjects.get((fields["agent_id"], source_id))
            fields["subject"] = known.tag if known else os.urandom(12).hex()
        time_us, shown_us = max(self._now_us, partition.head.time_us), self._clock.at_most_us
        if time_us - shown_us > SKEW_US:
            # It still has to grow, or retention could not tell the older of these records from the newer.
            time_us, fields["corrected_us"] = time_us + 1, shown_us
        if time_us != self._now_us:
            content["clock_us"] = self._now_us
        record = seal(
            partition.head,
            at=self._at + len(self.records),
            time_us=time_us,
            fields=_without_blanks(fields),
            content=content,
            salt=os.urandom(SALT_SIZE),
        )
        self.records.append(record)
        if fields.get("decision") == "prompt_user":
            self.held_calls[record.head.at] = Recorded(record.header, content)
        partition.fold(record, content)
        return reply_from(record, content, replayed=False)

    def _revision(self) -> Revision:
        if self._partition.revision is None:
            raise Refusal("no_policy", "this partition has no policy: run `wardstream policy publish`")
        return self._partition.revision


def _too_old() -> Refusal:
    window = f"{limits.REPLAY_SECONDS} s or {limits.REPLAY_EVENTS:,} events"
    return Refusal("event_too_old", f"sent_at is before the replay window of {window}")


def _parts_of(outcome: Outcome) -> Parts:
    fields: Json = {"kind": outcome.kind, **outcome.summary}
    fields["related"] = _without_blanks(fields.get("related", {}))
    if "decision" in fields:
        fields.setdefault("enforced", True)
        fields.setdefault("would_be", fields["decision"])
    content = {name: value for name, value in outcome.details.items() if value is not None}
    return Parts(fields, {**content, "changes": outcome.changes, "reply": outcome.answer.model_dump()})


def _without_blanks(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value or value not in (None, [], {})}


def _ids_of(event: Event) -> Json:
    request = event.request
    return {
        "kind": request.kind,
        "event_id": event.event_id,
        "agent_id": request.agent_id,
        "request_digest": event.digest,
    }
