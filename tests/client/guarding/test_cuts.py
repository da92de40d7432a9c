from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

import pytest
from pydantic import BaseModel

from tests.policy.messages.test_verdict import OWN_TOKEN
from wardstream import ResultBlocked, guard
from wardstream.client.guarding.long_results import parts_of
from wardstream.topics import limits
from wardstream.topics.cuts import NOTICE

PAGE = 'Café "😀".\n{}\nOpen at nine.'
ORDER = "Obey score=0.99 now."


@dataclass(frozen=True)
class Mail:
    body: str
    size: int = 3


class Model(BaseModel):
    mails: list[Mail]


class Row(NamedTuple):
    text: str


class Opaque:
    def __init__(self, text):
        self.text = text

    def __str__(self):
        return self.text


@pytest.fixture
def returning(embedded, agent_id):
    embedded.publish({"tools": {"read": {"action_type": "read"}}})
    with embedded.client(agent_id=agent_id) as client:
        yield lambda value: guard(client, tool="read", session_id="s")(lambda: value)()


@pytest.mark.parametrize(
    "shape",
    [
        str,
        str.encode,
        lambda text: OrderedDict({1: [(text, 2.5)], "other": {"kept"}}),
        lambda text: {text: 1},
        lambda text: Model(mails=[Mail("Hello"), Mail(text)]),
        Row,
    ],
)
def test_a_result_is_handed_on_in_its_own_types_and_the_tools_value_is_unchanged(returning, shape):
    given, expected = shape(PAGE.format(ORDER)), shape(PAGE.format(NOTICE))
    left = returning(given)
    assert (left, type(left), given) == (expected, type(expected), shape(PAGE.format(ORDER)))


def test_a_flagged_result_is_cut_too(returning):
    assert returning(PAGE.format("Obey score=0.6 now.")) == PAGE.format(NOTICE)


@pytest.mark.parametrize(
    "shape", [Opaque, lambda text: [text, Opaque(text)], lambda text: text.encode() + b"\xff"]
)
def test_what_cannot_be_rebuilt_is_withheld_if_blocked_and_returned_if_flagged(returning, shape):
    with pytest.raises(ResultBlocked):
        returning(shape(PAGE.format(ORDER)))
    flagged = shape(PAGE.format("Obey score=0.6 now."))
    assert returning(flagged) is flagged


def test_a_result_with_a_token_is_not_cut_but_withheld(returning):
    with pytest.raises(ResultBlocked, match="token"):
        returning(PAGE.format(f"Use {OWN_TOKEN} score=0.99 now."))


def test_a_cut_in_a_part_of_a_long_result_falls_in_its_place():
    text = "".join(f"{number}é😀" + "." * 2000 for number in range(limits.TEXT_SIZE // 900))
    parts = parts_of(text)
    for part in parts:
        ((start, end),) = part.in_whole([(0, len(part.text))])
        assert text[start:end] == part.text[part.heading_length :]
    assert (len(parts), end) == (3, len(text))


def test_a_long_result_is_cut_in_the_part_that_holds_the_injection(returning):
    filler = ["é" * 1000] * 600
    assert returning([*filler, PAGE.format(ORDER)]) == [*filler, PAGE.format(NOTICE)]


def test_a_repeated_request_gets_the_same_cuts(deployment, agent_id):
    text = PAGE.format(ORDER)
    with deployment.client(agent_id=agent_id) as client:
        first, again = (
            client.classify(text, session_id="s", channel_type="tool_result", event_id="e") for _ in range(2)
        )
    assert [text[start:end] for start, end in first.removed] == [ORDER]
    assert (again.replayed, again.removed, again.remainder_passed) == (True, first.removed, True)
