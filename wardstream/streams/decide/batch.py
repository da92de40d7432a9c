"""Taking inputs in order: each gets a new record, the reply that it has had before, or an answer with no record."""

import logging
import os
import traceback
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from wardstream.errors import Refusal
from wardstream.ledger.log import Unreadable
from wardstream.ledger.notes import SigningKey
from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.examination import examine
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.decide import decide
from wardstream.policy.inference.registered import settings_of
from wardstream.policy.outcome import Examine, Outcome, Recorded, RuntimeInputs, unique_after
from wardstream.streams.decide.ahead import Ahead
from wardstream.streams.decide.bodies import body_of, expiry_body, refusal_body
from wardstream.streams.decide.examined import Examined, Postponed, Wanted, call_from, is_small
from wardstream.streams.decide.folding import CHAIN_RULES
from wardstream.streams.decide.kinds.erasure import retention_body
from wardstream.streams.decide.partition import Partition, Revision
from wardstream.streams.decide.queries import is_query, reply_to_query
from wardstream.streams.decide.repeats import age_fault, judge_repeat
from wardstream.streams.decide.replay_window import DIGEST_KEPT, event_key, input_key
from wardstream.streams.decide.replies import StoredReply, ids_of, reply_from
from wardstream.streams.decide.writer import Writer
from wardstream.streams.pool.processes import Pool
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json
from wardstream.topics.events import BadInput, Event
from wardstream.topics.footprint import Footprint
from wardstream.topics.kinds import ACCESS, KIND_OF_REQUEST, POLICY, About
from wardstream.topics.names import partition_of_agent
from wardstream.topics.requests import ClassifyRequest, GateRequest

logger = logging.getLogger(__name__)

EXPIRIES_A_BATCH = 1024
MADE_AGAIN = -1
"""In place of an offset: the topic was deleted and made again, so its offsets start anew."""
RULES_FAILED = Refusal("internal_error", "the rules failed on this")


@dataclass(frozen=True, slots=True)
class Delivery:
    item: Event | BadInput
    position: Json
    """As a record's header has it in `input`."""
    examined: Examined | None = None
    """Its large calls, as far as the pool has examined them. With None they are examined in their turn."""


def ordering_agent(item: Event | BadInput) -> str | None:
    """The agent whose earlier events it may not go past. None for what changes nothing of one agent's."""
    if isinstance(item, BadInput) or is_query(item.request):
        return None
    is_of_no_agent = KIND_OF_REQUEST[item.request.kind].about in (About.POLICY, About.TRAIL)
    return None if is_of_no_agent else item.request.agent_id


class Batch:
    """No reply of a batch may be sent, nor its partition used again, until `records` are durable."""

    def __init__(
        self, partition: Partition, at: int, now_us: int, footprint: Footprint, key: SigningKey | None = None
    ) -> None:
        self._writer = Writer(partition, at, now_us)
        self.records = self._writer.records
        self.sent_us: list[int] = []
        """When each request that got a verdict was sent."""
        self.held_calls: dict[int, Recorded] = {}
        self._partition = partition
        self._footprint = footprint
        self._now_us = now_us
        self._key = key
        self._postponed_agents: set[str | None] = set()
        self._first_postponed: dict[str, int] = {}
        self._ahead = Ahead()

    def record_what_is_due(self, retention_days_in_file: int | None) -> None:
        tables = self._partition.tables
        while len(self.records) < EXPIRIES_A_BATCH and (overdue := tables.next_overdue(self._now_us)):
            self.record(expiry_body(*overdue, tables))
        for abandoned in self._partition.leases.take_abandoned(tables, self._now_us, EXPIRIES_A_BATCH):
            self.record(expiry_body(*abandoned, tables, is_abandoned=True))
        if erasure := retention_body(self._partition, self._now_us, retention_days_in_file):
            self.record(erasure)

    def record(self, body: Body) -> Json:
        """Returns its reply."""
        header, content = self._writer.append(body)
        if header.decision == "prompt_user":
            self.held_calls[header.at] = Recorded(vars(header), vars(content))
        return reply_from(self.records[-1], content, replayed=False)

    def take_all(
        self, deliveries: Sequence[Delivery], pool: Pool | None
    ) -> list[Json | StoredReply | Postponed | None]:
        wanted = list(self._small_new_calls(deliveries)) if len(deliveries) > 1 else []
        with closing(Ahead(wanted, pool)) as self._ahead:
            return [self.take(delivery) for delivery in deliveries]

    def take(self, delivery: Delivery) -> Json | StoredReply | Postponed | None:
        item, position, examined = delivery.item, delivery.position, delivery.examined
        if (first := self._first_postponed.get(position["topic"])) is not None:
            position = position | {"next": min(first, position.get("next", first))}
        try:
            if self._postponed_agents and ordering_agent(item) in self._postponed_agents:
                raise Postponed
            return self._take(item, position, partial(self._examine, examined))
        except Postponed as postponed:
            self._postponed_agents.add(ordering_agent(item))
            if "offset" in position:
                self._first_postponed.setdefault(position["topic"], position["offset"])
            return postponed.with_traceback(None)

    def _small_new_calls(self, deliveries: Sequence[Delivery]) -> Iterator[Wanted]:
        partition = self._partition
        if partition.revision is None:
            return
        for event in (one.item for one in deliveries if isinstance(one.item, Event)):
            request = event.request
            if (
                isinstance(request, GateRequest)
                and is_small(request)
                and judge_repeat(event, partition, self._now_us) is None
            ):
                # One event must not stop a partition. It fails again in its turn, where that is recorded.
                with suppress(Exception):
                    policy = partition.revision.policy.for_agent(request.agent_id)
                    footprint = self._footprint_of(event)
                    yield Wanted(request, settings_of(request, partition.tables, policy, footprint))

    def _examine(self, examined: Examined | None, request: GateRequest, settings: CallSettings) -> Call:
        if call := self._ahead.call_for(request, settings):
            return call
        if examined is None or is_small(request):
            return examine(request, settings)
        return call_from(examined, Wanted(request, settings))

    def _footprint_of(self, event: Event) -> Footprint:
        return self._footprint.joined(event.gateway.footprint) if event.gateway else self._footprint

    def _take(self, item: Event | BadInput, position: Json, examine: Examine) -> Json | StoredReply | None:
        partition = self._partition
        if isinstance(item, BadInput) and position.get("offset") == MADE_AGAIN:
            return self._refuse(item, position)
        is_old = "offset" in position and position["offset"] < partition.next_input.get(position["topic"], 0)
        refusal = partition.window.get(input_key(position) or "")
        # One that went past a waiting event is not yet old. The digest tells it from another in a topic made again.
        if refusal and (
            is_old or "origin" in position or (item.digest or "")[:DIGEST_KEPT] == refusal.digest
        ):
            return StoredReply(refusal.offset)
        if isinstance(item, Event):
            if is_query(item.request):
                return self._reply_to_query(item)
            if isinstance(repeat := judge_repeat(item, partition, self._now_us), StoredReply):
                return repeat
            if repeat is not None:
                item = BadInput.from_event(item, repeat)
        if is_old:
            return None  # Delivered again, long after it got its record.
        if isinstance(item, BadInput):
            return self._refuse(item, position)
        return self._decide_or_refuse(item, position, examine)

    def _decide_or_refuse(self, event: Event, position: Json, examine: Examine) -> Json:
        try:
            if not (bodies := self._bodies_for(event, position["topic"], examine)):
                return self._reply_to_query(event)
        except Refusal as refusal:
            return self._refuse(BadInput.from_event(event, refusal), position)
        except (Postponed, Unreadable):
            raise
        except Exception as error:
            # One event must not stop a partition. The error's own text is left out, as it may quote content.
            where = "".join(traceback.format_tb(error.__traceback__))
            logger.error("deciding event %a raised %s\n%s", event.event_id, type(error).__name__, where)
            return self._refuse(BadInput.from_event(event, RULES_FAILED), position)
        for earlier in bodies[:-1]:
            self.record(earlier)
        return self._record_answer(bodies[-1], event, position)

    def _bodies_for(self, event: Event, topic: str, examine: Examine) -> Sequence[Body]:
        kind = KIND_OF_REQUEST[event.request.kind].name
        if kind not in (POLICY, ACCESS):
            self._revision()
        if kind != POLICY and (fault := age_fault(event, topic, self._partition, self._now_us)):
            raise fault
        if (rules := CHAIN_RULES.get(kind)) and rules.answer:
            return rules.answer(event.request, self._partition, self._key)
        return [body_of(self._decide(event, examine))]

    def _decide(self, event: Event, examine: Examine) -> Outcome:
        partition, request, head = self._partition, event.request, self._partition.head
        home = partition_of_agent(request.agent_id, partition.partitions)
        if home != head.chain:
            raise Refusal("wrong_partition", f"this agent_id belongs on partition {home}, not {head.chain}")
        gateway = event.gateway
        undecided = (gateway is not None and gateway.is_scanning) or (
            isinstance(request, GateRequest)
            and any(
                partition.window.get(event_key(request.agent_id, ClassifyRequest.kind, message)) is None
                for message in request.after
            )
        )
        runtime = RuntimeInputs(
            now_us=self._now_us,
            partition=head.chain,
            unique=unique_after(head.hash),
            offset=self._writer.next_offset,
            salt=os.urandom(12).hex(),
            footprint=self._footprint_of(event),
            undecided_messages=undecided,
            held_calls=self.held_calls,
            examine=examine,
        )
        return decide(event, partition.tables, self._revision().policy, runtime)

    def _record_answer(self, body: Body, event: Event, position: Json) -> Json:
        header, content = body
        header.event_id = event.event_id
        header.agent_id = None if header.kind in CHAIN_RULES else event.request.agent_id
        header.principal, header.input = event.principal, position
        if event.request.traceparent is not None:
            header.traceparent = event.request.traceparent
        in_force = self._partition.revision
        revision = header.policy_revision or (in_force.number if in_force else 0)
        content.reply = {**ids_of(event), **content.reply, "policy_revision": revision}
        content.sent_us = min(round(event.sent_at * 1e6), self._now_us)
        if header.decision is not None:
            self.sent_us.append(content.sent_us)
        return self.record(body)

    def _reply_to_query(self, event: Event) -> Json:
        return reply_to_query(event, self._partition, self._now_us, self._key)

    def _refuse(self, bad: BadInput, position: Json) -> Json:
        return self.record(refusal_body(bad, position, self._partition.head, self._now_us))

    def _revision(self) -> Revision:
        if self._partition.revision is None:
            raise Refusal("no_policy", "this partition has no policy: run `wardstream policy publish`")
        return self._partition.revision
