"""The service's own classify and decide steps, on a chain that is only in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from wardstream.classifier import Detector, Scan
from wardstream.errors import raise_if_refused
from wardstream.ledger.records import Head
from wardstream.policy.inference.reading import text_of_definition, tool_reading_of
from wardstream.policy.outcome import Recorded
from wardstream.streams.classify import read_message
from wardstream.streams.decide.batch import Batch, Delivery
from wardstream.streams.decide.kinds.genesis import genesis_body
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.stage import new_secret
from wardstream.topics.encoding import Json
from wardstream.topics.events import new_event, without_nulls
from wardstream.topics.footprint import Footprint
from wardstream.topics.names import Topic
from wardstream.topics.reading import ToolReading
from wardstream.topics.requests import (
    TOOL_RESULT,
    ClassifyRequest,
    PolicyRequest,
    ToolDefinition,
    ToolsRequest,
)

_LOG_ID = "0" * 32


@dataclass(frozen=True)
class _GivenScore:
    score: float
    name = "given"

    def scan(self, texts: Sequence[str], *, from_tool: bool) -> Sequence[Scan]:
        return [Scan(self.score, None) for _ in texts]


class Rehearsal:
    def __init__(
        self, document: Json, detector: Callable[[], Detector], footprint: Footprint, now_us: int
    ) -> None:
        self.now_us = now_us
        self._detector = detector
        self._footprint = footprint
        self._partition = Partition(Head(_LOG_ID, 0), partitions=1)
        self._partition.tables.secret = new_secret()
        self._held_calls: dict[int, Recorded] = {}
        self._batch().record(genesis_body(_LOG_ID, 0, [0]))
        self.ask(Topic.CONTROL, PolicyRequest.kind, {"revision": 1, "document": document})

    def ask(self, topic: Topic, kind: str, fields: Json, score: float | None = None) -> Json:
        """`score` stands in for the detector's."""
        fields = without_nulls(fields) | {"event_id": f"e{self._partition.head.seq}"}
        event = new_event(topic, kind, fields, sent_at=self.now_us / 1e6, principal=None)
        if isinstance(event.request, ClassifyRequest):
            detector = self._detector() if score is None else _GivenScore(score)
            event = replace(event, reading=read_message(event.request, detector))
        elif isinstance(event.request, ToolsRequest):
            event = replace(event, tool_readings=[*map(self._read_tool, event.request.tools)])
        batch = self._batch()
        batch.record_what_is_due(None)
        reply = batch.take(Delivery(event, {"topic": topic}))
        if not isinstance(reply, dict):
            raise TypeError("a new event was taken for a repeat")
        return raise_if_refused(reply)

    def _read_tool(self, tool: ToolDefinition) -> ToolReading:
        text = text_of_definition(tool)
        message = ClassifyRequest.model_construct(text=text, session_id="", channel_type=TOOL_RESULT)
        return tool_reading_of(tool, read_message(message, self._detector()) if text else None)

    def _batch(self) -> Batch:
        batch = Batch(self._partition, self._partition.head.at + 1, self.now_us, self._footprint)
        batch.held_calls = self._held_calls
        return batch
