"""Inputs for the decide stage."""

import time
import uuid
from dataclasses import replace

from tests.support.core import ScriptedDetector, document_of, tool_reading
from wardstream.streams.classify import read_message
from wardstream.streams.decide.batch import Delivery
from wardstream.streams.decide.stage import Decider
from wardstream.topics.events import new_event
from wardstream.topics.names import Topic


def delivery(topic, kind, *, age=0, offset=None, **fields):
    event = new_event(
        topic, kind, {"event_id": uuid.uuid4().hex, **fields}, sent_at=time.time() - age, principal=None
    )
    if kind == "classify":
        event = replace(event, reading=read_message(event.request, ScriptedDetector()))
    if kind == "tools":
        event = replace(event, tool_readings=[*map(tool_reading, event.request.tools)])
    return Delivery(event, {"topic": topic} | ({} if offset is None else {"offset": offset}))


def message(text="hello", session_id="s", channel_type="owner_dm", **fields):
    return delivery(
        Topic.MESSAGES, "classify", text=text, session_id=session_id, channel_type=channel_type, **fields
    )


def action(action_type="send_email", session_id="s", **fields):
    return delivery(Topic.ACTIONS, "gate", action_type=action_type, session_id=session_id, **fields)


def policy(revision=1, **config):
    return delivery(Topic.CONTROL, "policy", revision=revision, document=document_of(**config))


async def decider_with_policy(log, snapshot_every=1000, **config):
    decider = Decider(log, snapshot_every=snapshot_every)
    await decider.handle([policy(**config)])
    return decider


async def ask(decider, one):
    (reply,) = await decider.handle([one])
    return reply
