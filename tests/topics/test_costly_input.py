"""Input that is small on the wire, and large once it is parsed or its faults are listed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.topics import limits
from wardstream.topics.components import Bundle
from wardstream.topics.encoding import has_more_values, parse_bounded, to_json
from wardstream.topics.events import decode_event
from wardstream.topics.names import Topic
from wardstream.topics.requests import GateRequest, parse_request

MANY = 5000
UNKNOWN = dict.fromkeys(map(hex, range(MANY)), 0)
COMPONENT = {"kind": "skill", "name": "n", "source": "user"}

texts = st.text('a,:[]{}"\\ \n\u00e9', max_size=6)
values = st.recursive(
    st.none() | st.integers(0, 9) | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
)


def count_of(value):
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(count_of, value.values()))
    return 1 + sum(map(count_of, value)) if isinstance(value, list) else 1


@given(values, st.sampled_from([None, 1]), st.booleans())
def test_values_are_counted_exactly_without_parsing(value, indent, is_ascii):
    data, count = json.dumps(value, indent=indent, ensure_ascii=is_ascii).encode(), count_of(value)
    assert (has_more_values(data, count - 1), has_more_values(data, count)) == (True, False)


def test_the_densest_arguments_and_text_within_their_limits_are_taken():
    arguments = {"a": [0] * (limits.ARGUMENTS_SIZE // 2 - 4)}
    fields = parse_bounded(to_json({"session_id": "s", "tool": "t", "arguments": arguments}))
    assert parse_request("gate", fields).arguments == arguments
    assert parse_bounded(to_json({"text": '",[{' * (limits.TEXT_SIZE // 4)}))


def test_an_event_of_too_many_values_is_refused():
    event = to_json({"a": [[]] * limits.EVENT_VALUES})
    assert decode_event(Topic.ACTIONS, event, default_event_id="e").code == "too_large"


@pytest.mark.parametrize(
    ("model", "given"),
    [
        (GateRequest, UNKNOWN),
        (GateRequest, {"component": UNKNOWN}),
        (GateRequest, {"after": [0] * 128}),
        (Bundle, {"components": [{}] * 4096}),
        (Bundle, {"components": [COMPONENT | {"posture": [0] * MANY}]}),
        (Bundle, {"components": [COMPONENT | {"advisories": [{"id": "a", "aliases": [0] * MANY}]}]}),
        (Policy, {"tools": dict.fromkeys(UNKNOWN, 0), "rules": [{}] * MANY}),
        (Policy, {"trust": {"contacts": UNKNOWN, "owners": [0] * MANY}}),
        (Policy, {"tools": {"t": {"destinations": [0] * MANY}}}),
    ],
)
def test_only_the_first_faults_are_listed(model, given):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(given)
    assert raised.value.error_count() < 70


def test_among_many_unknown_keys_the_first_is_named_and_briefly():
    with pytest.raises(Refusal, match=r"^sorce_id: unknown key; the nearest valid key is 'source_id'"):
        parse_request("gate", {"sorce_id": "x", **UNKNOWN, "session_id": "s", "tool": "t"})
    with pytest.raises(Refusal) as raised:
        parse_request("gate", {"x" * limits.MIB: 0})
    assert len(raised.value.message) < 200
