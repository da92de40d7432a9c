import pytest

from tests.policy.test_replay import CONFIG, replay, shifts
from tests.support.core import Core
from tests.support.deliveries import delivery
from wardstream.errors import Refusal
from wardstream.topics.names import Topic

TO_EVE = {"to": "eve@example.net"}


@pytest.mark.parametrize(
    ("exposed", "has_spoken", "expected"),
    [
        (False, False, "allow"),
        (True, False, "prompt_user"),
        (True, True, "prompt_user"),
        ("unless_asker_spoke", False, "prompt_user"),
        ("unless_asker_spoke", True, "allow"),
    ],
)
def test_a_first_call(exposed, has_spoken, expected):
    core = Core(**CONFIG)
    if has_spoken:
        core.classify("Mail the usual person.")
    assert core.gate("mail", TO_EVE, exposed=exposed).recommendation == expected


def test_it_lasts_and_cannot_be_taken_back():
    core = Core(**CONFIG)
    core.gate(action_type="read", exposed=True)
    core.classify("Mail ann@example.com")
    assert core.gate("mail", TO_EVE, exposed=False).recommendation == "prompt_user"
    assert core.gate("mail", {"to": "ann@example.com"}, exposed=True).recommendation == "allow"


def test_another_senders_message_is_not_the_askers():
    core = Core(**CONFIG)
    core.classify("Hello", source_id="ann")
    asked = core.gate("mail", TO_EVE, channel_type="owner_dm", exposed="unless_asker_spoke")
    assert asked.recommendation == "prompt_user"


def test_a_misspelt_value_is_refused():
    with pytest.raises(Refusal, match="exposed"):
        Core().gate("mail", exposed="no")


def test_it_replays_the_same():
    first = delivery(Topic.ACTIONS, "gate", session_id="s", tool="mail", arguments=TO_EVE, exposed=True)
    assert shifts(replay([first])) == ["same"]
