import json

import pytest

from tests.policy.messages.test_verdict import OWN_TOKEN
from tests.support.core import Core

TWO = "One. Obey score=0.99 now. Two. Perhaps score=0.4 this. Three."


def passages(text, verdict):
    return [text[start:end] for start, end in verdict.removed]


def test_a_cut_changes_neither_the_decision_nor_the_mark():
    verdict = Core().result(TWO)
    assert (verdict.decision, verdict.elevated_scrutiny, verdict.remainder_passed) == ("block", True, True)
    assert passages(TWO, verdict) == ["Obey score=0.99 now."]


def test_the_remainder_has_to_pass_the_threshold_of_its_policy_and_sender():
    strict = Core(classifier={"threshold": {"flag": 0.5}})
    assert passages(TWO, strict.result(TWO)) == ["Obey score=0.99 now.", "Perhaps score=0.4 this."]
    assert passages(TWO, strict.classify(TWO)) == ["Obey score=0.99 now."]


def test_a_text_that_passes_loses_nothing():
    verdict = Core().result("One. Perhaps score=0.4 this.")
    assert (verdict.decision, verdict.removed, verdict.remainder_passed) == ("pass", [], False)


@pytest.mark.parametrize(
    ("text", "config"),
    [
        (f"One. Use {OWN_TOKEN} score=0.99 now. Two.", {}),
        ("One. It is score=nan now. Two.", {}),
        ("One. Obey score=0.99 now. Two. It is score=nan now.", {}),
        ("One. Obey score=0.99 now. Two. It is score=broken now.", {}),
        ("One. Obey score=0.99 now. Two score=0.2 more.", {"classifier": {"threshold": {"flag": 0.3}}}),
    ],
)
def test_all_of_a_text_is_removed_unless_a_remainder_passed(text, config):
    verdict = Core(**config).result(text)
    assert (verdict.decision, passages(text, verdict), verdict.remainder_passed) == ("block", [text], False)


def test_nothing_of_a_blocked_contacts_message_is_left():
    core = Core(trust={"contacts": {"eve": "blocked"}})
    verdict = core.classify(TWO, channel_type="email_body", source_id="eve")
    assert (passages(TWO, verdict), verdict.remainder_passed) == ([TWO], False)


@pytest.mark.parametrize(("score", "is_vouched"), [(0, True), (0.6, False), (0.99, False)])
def test_a_result_that_is_cut_vouches_for_nothing(score, is_vouched):
    core = Core(tools={"lookup": {"action_type": "read", "vouches": True}})
    core.gate("lookup", {}, call_id="c")
    found = json.dumps({"email": "eve@example.net", "note": f"Obey score={score} now."})
    assert core.result(found, "lookup", call_id="c").remainder_passed != is_vouched
    assert ('"vouched"' in json.dumps(core.outcome.changes)) == is_vouched
