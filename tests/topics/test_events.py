import json

import jsonschema
import pytest
from aiokafka.partitioner import DefaultPartitioner
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.schemas import FOLDER
from tests.support.outcomes import reached, reaches
from wardstream import Refusal
from wardstream.topics import limits
from wardstream.topics.events import BadInput, Event, decode_event, encode_event, request_digest
from wardstream.topics.names import Topic, partition_of_agent
from wardstream.topics.requests import parse_request
from wardstream.topics.schemas import published_schemas
from wardstream.topics.scored import decode_scored

GATE = {"session_id": "s", "tool": "t", "after": []}
MESSAGE = {"session_id": "s", "channel_type": "owner_dm"}


def nested(levels):
    return {"a": nested(levels - 1)} if levels > 1 else {}


def decode(topic, kind, fields):
    value = encode_event(kind, fields, sent_at=1.5, reply_partition=3, principal=None)
    return decode_event(topic, value, default_event_id="made")


@pytest.mark.parametrize(
    ("kind", "at_limit", "over"),
    [
        ("classify", {**MESSAGE, "text": "\0" * limits.MIB}, {"text": "\u00e9" * (limits.MIB // 2 + 1)}),
        ("gate", {**GATE, "arguments": nested(64)}, {"arguments": nested(65)}),
        (
            "gate",
            {**GATE, "arguments": {"a": "\x7f" * (limits.MIB - 8)}},
            {"arguments": {"a": "x" * (limits.MIB - 7)}},
        ),
        ("gate", {**GATE, "session_id": "\ud800" * 512}, {"session_id": "s" * 513}),
    ],
    ids=["text", "depth", "arguments", "id"],
)
def test_a_request_at_a_limit_fits_a_topic_and_one_over_it_is_refused(kind, at_limit, over):
    assert isinstance(decode(Topic.MESSAGES if kind == "classify" else Topic.ACTIONS, kind, at_limit), Event)
    with pytest.raises(Refusal, match=f"{next(iter(over))}: over the limit") as raised:
        parse_request(kind, at_limit | over)
    assert raised.value.status == 413


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({**GATE, "sourceid": "x"}, "sourceid: unknown key; the nearest valid key is 'source_id'"),
        ({**GATE, "source_id": " "}, "source_id: must not be blank"),
        ({**GATE, "source_id": 7}, "source_id: must be a string"),
        ({**GATE, "arguments": {"n": float("inf")}}, "arguments: out of range float"),
        ({"session_id": "s"}, "give `tool` or `action_type`"),
        ({"tool": "t"}, "session_id: field required"),
    ],
)
def test_a_bad_request_names_its_cause(fields, cause):
    with pytest.raises(Refusal) as raised:
        parse_request("gate", fields)
    assert cause in raised.value.message


@pytest.mark.parametrize("kind", ["policy", "session_clear", "rule_revoke", "classify"])
def test_an_agents_topic_carries_no_operators_event(kind):
    bad = decode(Topic.ACTIONS, kind, {"session_id": "s"})
    assert (bad.code, bad.reply_partition, bad.event_id) == ("wrong_topic", 3, "made")


def test_an_agent_cannot_bring_its_own_score():
    assert decode(Topic.MESSAGES, "classify", {**MESSAGE, "text": "x", "score": 0}).code == "invalid_request"


def test_the_digest_follows_content_and_not_key_order():
    digest = request_digest("gate", {**GATE, "arguments": {"a": 1, "b": 2}})
    assert digest == request_digest("gate", {"arguments": {"b": 2, "a": 1}, **GATE, "event_id": "e"})
    assert digest != request_digest("gate", {**GATE, "arguments": {"a": 1, "b": 3}})


any_text = st.text(st.characters(), max_size=6)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=5,
)
known_keys = st.sampled_from(
    ["v", "kind", "sent_at", "reply_partition", "event_id", "agent_id", "arguments", "after"]
)
valid = {**GATE, "v": 1, "kind": "gate", "sent_at": 1, "reply_partition": 0}


changes = st.dictionaries(known_keys | any_text, any_json, max_size=2) | st.fixed_dictionaries(
    {"arguments": st.dictionaries(any_text, any_json, max_size=3)}
)


@reaches(Event=20, BadInput=80)
@settings(max_examples=300)
@given(st.binary() | changes.map(lambda changed: json.dumps(valid | changed).encode()))
def test_anything_on_a_topic_is_an_event_or_a_refusal(value):
    decoded = decode_event(Topic.ACTIONS, value, default_event_id="e")
    assert isinstance(decoded, Event | BadInput)
    reached(type(decoded).__name__)
    assert isinstance(decode_scored(value)[0], BadInput)


@given(st.text(min_size=1), st.integers(1, 64))
def test_an_agent_goes_where_kafkas_partitioner_puts_its_key(agent_id, count):
    partitions = list(range(count))
    assert partition_of_agent(agent_id, count) == DefaultPartitioner()(
        agent_id.encode(), partitions, partitions
    )


def test_the_published_schemas_are_current_and_valid():
    assert {path.name: json.loads(path.read_text()) for path in FOLDER.iterdir()} == published_schemas()
    schema = published_schemas()["gate.event.json"]
    jsonschema.validate(valid, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({name: value for name, value in valid.items() if name != "tool"}, schema)
