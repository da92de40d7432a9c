"""A classify worker and a decide worker of different releases understand each other, or the sender is told."""

import json
import time
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.deliveries import delivery, message, policy
from tests.support.outcomes import reached, reaches
from tests.support.stored import FIXTURES
from wardstream.ledger.records import Head
from wardstream.streams.decide.batch import Batch, Delivery
from wardstream.streams.decide.partition import Partition
from wardstream.topics.events import BadInput, Event
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.names import Topic
from wardstream.topics.scored import decode_scored, encode_scored

TEXT = '{"email": "ann@example.com", "note": "score=1 today"}'
SENT = message(TEXT, "s\ud800", "tool_result", event_id="e", tool="contacts").item
SENT = replace(SENT, principal="tester", reply_partition=3)
REFUSED = BadInput("too_large", "\ud800", "classify", "e", "default", "d", None, 3)
FROM_0_1_0 = (FIXTURES / "scored-0.1.0.json").read_bytes()


def scored(item=SENT):
    return json.loads(encode_scored(item, 7))


def decoded(value):
    return decode_scored(json.dumps(value).encode())


def changed(path, value):
    """With `...`, the field is left out."""
    whole = part = scored()
    *outer, name = path.split(".")
    for key in outer:
        part = part[key]
    part[name] = value
    if value is ...:
        del part[name]
    return whole


def reply_to(item, origin):
    batch = Batch(Partition(Head("log", 0), 1), 0, time.time_ns() // 1000, NOWHERE)
    batch.take(policy())
    item = replace(item, sent_at=time.time()) if isinstance(item, Event) else item
    return batch.take(Delivery(item, {"topic": Topic.SCORED, "offset": 0, "origin": origin}))


@pytest.mark.parametrize(
    "item",
    [
        SENT,
        REFUSED,
        message("Write to ann@example.com, never to \ud800 eve@example.net").item,
        message("score=nan").item,
        delivery(Topic.MESSAGES, "unscanned", session_id="s").item,
        delivery(Topic.MESSAGES, "ping").item,
    ],
)
def test_what_is_forwarded_arrives_whole(item):
    arrived, origin = decode_scored(encode_scored(item, 7))
    assert (type(arrived), encode_scored(arrived, origin)) == (type(item), encode_scored(item, 7))


def test_what_a_newer_classify_worker_adds_is_passed_over():
    newer = scored() | {"worker": "b"}
    newer["event"] |= {"queued_at": 1.5}
    newer["event"]["reading"] |= {"language": "en"}
    newer["event"]["reading"]["fields"][0].append("more")
    assert decoded(newer) == decoded(scored())
    assert reply_to(*decoded(newer))["reason"] == "prompt_injection_detected"

    refusal = scored(REFUSED)
    refusal["bad_input"] |= {"hint": "send less"}
    assert decoded(refusal) == (REFUSED, 7)


def test_what_an_older_classify_worker_wrote_is_decided():
    reply = reply_to(*decode_scored(FROM_0_1_0))
    assert (reply["event_id"], reply["decision"], reply["score"]) == ("e", "block", 1)


def test_no_field_is_dropped_and_a_request_has_only_what_its_sender_gave():
    older, now = json.loads(FROM_0_1_0), scored()
    assert (now["v"], now.keys()) == (older["v"], older.keys())
    assert now["event"].keys() >= older["event"].keys()
    assert now["event"]["reading"].keys() >= older["event"]["reading"].keys()
    assert now["event"]["request"].keys() == {
        "event_id",
        "agent_id",
        "text",
        "session_id",
        "channel_type",
        "tool",
    }


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("v", 2),
        ("event.sent_at", "now"),
        ("event.request.is_from_a_stranger", True),
        ("event.reading", None),
        ("event.reading.secrets", "wardstream_token"),
        ("event.reading.fields", [["too short"]]),
        *(("event.reading.score", score) for score in (..., "1", float("nan"), -1.0, 100.0, False)),
    ],
)
def test_the_sender_of_what_cannot_be_read_gets_a_refusal(path, value):
    item, origin = decoded(changed(path, value))
    reply = reply_to(item, origin)
    assert (item.reply_partition, origin, reply["error"]["code"]) == (3, 7, "internal_error")
    ids = [reply[name] for name in ("agent_id", "kind", "event_id", "request_digest")]
    assert ids == ["default", "classify", "e", SENT.digest]
    assert "decision" not in reply


def test_so_does_the_sender_of_a_newer_kind_or_a_newer_refusal():
    refusal = scored(REFUSED)
    refusal["bad_input"]["code"] = {"name": "too_large"}
    for value, kind in ((changed("kind", "summarise"), "summarise"), (refusal, "classify")):
        item, _ = decoded(value)
        assert (item.code, item.kind, item.event_id, item.reply_partition) == ("internal_error", kind, "e", 3)


def paths_in(value, before=""):
    for name, inner in value.items():
        yield before + name
        yield from paths_in(inner, f"{before}{name}.") if isinstance(inner, dict) else ()


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
junk = (
    st.just(...)
    | leaves
    | st.lists(leaves, max_size=2)
    | st.dictionaries(st.text(max_size=3), leaves, max_size=2)
)


@reaches(Event=15, BadInput=100)
@settings(max_examples=300)
@given(st.sampled_from([path for path in paths_in(scored()) if not path.endswith(".score")]), junk)
def test_no_damage_to_one_field_stops_the_stage_or_lets_an_injection_pass(path, value):
    item, origin = decoded(changed(path, value))
    reached(type(item).__name__)
    assert item.reply_partition is None or type(item.reply_partition) is int
    reply = reply_to(item, origin)
    assert "error" in reply or reply["decision"] == "block"
