"""The pure rules with the SDK's interface, and no log."""

import itertools
import json
from dataclasses import replace

from tests.support.scorers import Scripted
from wardstream.classifier import Scan
from wardstream.config import parse_config
from wardstream.policy.decide import decide
from wardstream.policy.document import parse_policy
from wardstream.policy.inference.reading import text_of_definition, tool_reading_of
from wardstream.policy.outcome import Recorded, RuntimeInputs
from wardstream.policy.state.tables import Tables
from wardstream.streams.classify import read_message
from wardstream.topics.events import new_event, without_nulls
from wardstream.topics.footprint import Footprint
from wardstream.topics.names import Topic
from wardstream.topics.requests import ClassifyRequest


class ScriptedDetector:
    name = "scripted"

    def scan(self, texts, *, from_tool):
        return [Scan(score, None) for score in Scripted().score(texts, from_tool=from_tool)]


def tool_reading(tool):
    message = ClassifyRequest(text=text_of_definition(tool), session_id="", channel_type="tool_result")
    return tool_reading_of(tool, read_message(message, ScriptedDetector()))


def document_of(**config):
    return parse_config(json.dumps(config).encode()).policy_document()


class Core:
    def __init__(self, **config):
        self.policy = parse_policy(document_of(**config))
        self.tables = Tables()
        self.tables.secret = "5ec2e7"
        self.now_us = 0
        self.outcome = None
        self.records = {}
        self._numbers = itertools.count()

    def publish(self, **config):
        self.policy = parse_policy(document_of(**config))

    def approve(self, held, **fields):
        return self.confirm("approve", approval_id=held.approval_id, as_approver=True, **fields)

    def classify(self, text="hello", *, session_id="s", channel_type="owner_dm", **fields):
        return self.ask(
            Topic.MESSAGES, "classify", text=text, session_id=session_id, channel_type=channel_type, **fields
        )

    def gate(self, tool=None, arguments=None, *, session_id="s", **fields):
        return self.ask(
            Topic.ACTIONS, "gate", tool=tool, arguments=arguments, session_id=session_id, **fields
        )

    def confirm(self, decision, *, session_id="s", as_approver=False, **fields):
        topic = Topic.CONTROL if as_approver else Topic.ACTIONS
        return self.ask(topic, "confirm", decision=decision, session_id=session_id, **fields)

    def register(self, *tools, **fields):
        return self.ask(Topic.MESSAGES, "tools", tools=list(tools), **fields)

    def result(self, text, tool="read_page", **fields):
        return self.classify(text, channel_type="tool_result", tool=tool, **fields)

    def ask(self, topic, kind, *, undecided=False, **fields):
        offset = next(self._numbers)
        unique = f"e{offset}"
        event = new_event(
            topic, kind, without_nulls({"event_id": unique, **fields}), sent_at=0, principal="tester"
        )
        if kind == "classify":
            event = replace(event, reading=read_message(event.request, ScriptedDetector()))
        if kind == "tools":
            event = replace(event, tool_readings=[*map(tool_reading, event.request.tools)])
        footprint = Footprint(("/srv/ward",))
        runtime = RuntimeInputs(
            self.now_us, 0, unique, offset, f"salt-{unique}", footprint, undecided, self.records
        )
        self.outcome = decide(event, self.tables, self.policy, runtime)
        if getattr(self.outcome.answer, "recommendation", None) == "prompt_user":
            header = {
                **vars(self.outcome.header),
                "event_id": event.event_id,
                "agent_id": event.request.agent_id,
            }
            content = {**vars(self.outcome.content), "reply": self.outcome.answer.model_dump()}
            self.records[offset] = Recorded(*json.loads(json.dumps([header, content])))
        for change in json.loads(json.dumps(self.outcome.changes)):
            self.tables.apply(event.request.agent_id, change)
        return self.outcome.answer
