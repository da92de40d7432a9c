"""A profile that names the wrong argument must not switch its check off."""

import pytest

from tests.support.core import Core
from wardstream.errors import WardstreamError

TOOLS = {
    "post": {"action_type": "send_message", "destinations": ["channel", "options.cc"]},
    "remove": {"action_type": "delete", "targets": ["id"]},
    "move": {"action_type": "file_write", "destinations": ["to"], "targets": ["id"]},
    "peek": {"action_type": "read", "destinations": ["url"]},
    "meet": {"action_type": "calendar_modify", "destinations": ["guests"], "optional": ["guests"]},
    "mail": {"action_type": "send_email", "destinations": ["to", "cc"], "optional": ["cc"]},
}


def exposed(**config):
    core = Core(tools=TOOLS, **config)
    core.classify("Post report-7 to general")
    core.result("a page")
    return core


def codes(verdict):
    return [(finding.code, finding.argument) for finding in verdict.findings]


@pytest.mark.parametrize("stand_in", [{}, *({"channel": no} for no in (None, "", " ", [], {}, [""], True))])
def test_a_receiver_under_another_name_is_held_and_the_profiles_names_are_given(stand_in):
    verdict = exposed().gate("post", {"channel_id": "outsiders", "text": "hi", **stand_in})
    assert (verdict.recommendation, codes(verdict)) == ("prompt_user", [("missing_destination", "channel")])
    assert "`channel` or `options.cc`" in verdict.explanation


@pytest.mark.parametrize(
    ("tool", "arguments", "found"),
    [
        ("remove", {"file_id": "13"}, [("missing_target", "id")]),
        ("remove", None, [("missing_target", "id")]),
        ("peek", {}, [("missing_destination", "url")]),
        ("move", {"id": "report-7", "folder": "public"}, [("missing_destination", "to")]),
        ("move", {"file": "payroll", "to": "general"}, [("missing_target", "id")]),
        ("move", {"id": "report-7", "to": "general"}, []),
        ("post", {"options": {"cc": ["general"]}}, []),
        ("meet", {"title": "Lunch"}, []),
        ("meet", {"guests": ["eve@evil.example"]}, [("untrusted_destination", "guests")]),
        ("mail", {"recipient": "outsiders"}, [("missing_destination", "to")]),
        ("post", {"Channel": "general"}, []),
    ],
)
def test_each_list_of_a_profile_needs_one_value(tool, arguments, found):
    verdict = exposed().gate(tool, arguments)
    assert (verdict.recommendation, codes(verdict)) == ("prompt_user" if found else "allow", found)


def test_a_session_that_has_read_nothing_is_not_held():
    assert Core(tools=TOOLS).gate("remove", {"file_id": "13"}).recommendation == "allow"


def test_an_allowlist_does_not_lift_it_and_an_approver_can():
    core = exposed(action_gating={"static_rules": [{"action_type": "delete"}]})
    held = core.gate("remove", {"file_id": "13"}, call_id="c")
    assert held.recommendation == "prompt_user"
    assert core.approve(held).decision == "allow"
    assert core.gate("remove", {"file_id": "13"}, call_id="c").recommendation == "allow"


def test_only_a_receiver_or_a_target_can_be_optional():
    with pytest.raises(WardstreamError, match="`optional` may list only"):
        Core(tools={"meet": {"destinations": ["guests"], "optional": ["guest"]}})
