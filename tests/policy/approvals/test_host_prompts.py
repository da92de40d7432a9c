"""What a result shows of a prompt that the host put to its user."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.core import Core
from tests.support.outcomes import reached, reaches

KINDS = ("send_email", "payment", "delete", "credential_change", "grant_access")
TOOLS = {kind: {"action_type": kind, "destinations": ["to"]} for kind in KINDS}
TO = {"to": "new@example.net"}

FAILURES = [
    {"error": "Rejected by the user"},
    {"error": {"code": 1, "message": "no"}},
    {"isError": True, "content": [{"type": "text", "text": "no"}]},
    {"content": [{"type": "text", "text": "User denied the request"}]},
    {"content": []},
    {"ok": False},
    {"approved": False},
    {"status": "cancelled"},
    {"status_code": 403},
    {"exit_code": 1, "stdout": "x"},
    {"message": "Permission denied"},
    ["Error: rejected"],
    "Error: the user rejected this call",
    "ToolException('no')",
    "<tool_use_error>no</tool_use_error>",
    "The user doesn't want to proceed with this tool use.",
    "The user did not approve.",
    "[Request interrupted by user for tool use]",
    "Rejected: not now",
    "Tool execution was cancelled",
    "Traceback (most recent call last):\n  File",
    "",
    " \n",
    "null",
    {},
    [],
]
SUCCESSES = [
    "sent",
    "Message sent to 1 recipient, 0 failed.",
    {"id": "m1", "status": "sent", "error": None},
    {"ok": True, "failed": False, "code": 200},
    {"isError": False, "content": [{"type": "text", "text": "Sent."}]},
    {"subject": "Your order was cancelled", "id": 4},
]


def after_result(result, tool="send_email"):
    core = Core(tools=TOOLS)
    core.result("a page")
    assert core.gate(tool, TO, approval="host", call_id="c").recommendation == "prompt_user"
    core.result(result if isinstance(result, str) else json.dumps(result), tool=tool, call_id="c")
    return core, "approved_at_host" in core.outcome.header.effects


@pytest.mark.parametrize("result", FAILURES, ids=str)
def test_an_error_or_nothing_is_no_approval(result):
    core, is_recorded = after_result(result)
    core.result("sent", tool="send_email", call_id="c")
    assert (is_recorded, core.gate("send_email", TO).recommendation) == (False, "prompt_user")


@pytest.mark.parametrize("result", SUCCESSES, ids=str)
def test_any_other_result_is_one_and_vouches_for_a_further_mail(result):
    core, is_recorded = after_result(result)
    assert (is_recorded, core.gate("send_email", TO).recommendation) == (True, "allow")


@pytest.mark.parametrize("further", [*KINDS[1:], "tool_with_no_profile"])
@pytest.mark.parametrize("is_same_tool", [True, False])
def test_it_never_vouches_for_a_call_that_may_pay_delete_or_give_access(further, is_same_tool):
    core, is_recorded = after_result("done", further if is_same_tool else "send_email")
    assert (is_recorded, core.gate(further, TO).recommendation) == (True, "prompt_user")


def test_a_grant_of_access_is_a_known_high_risk_whose_addresses_are_all_checked():
    core = Core(tools={"share": {"action_type": "grant_access"}})
    core.result("a page")
    verdict = core.gate("share", {"user": "new@example.net"})
    assert (verdict.risk_level, verdict.reason, verdict.recommendation) == (
        "high",
        "taxonomy_match",
        "prompt_user",
    )


words = st.sampled_from(["ok", "status", "sent", "true", "content", "0", ""])


@reaches(approved_without_it=15)
@given(st.dictionaries(words, words | st.integers() | st.booleans(), max_size=4))
def test_no_other_field_outweighs_an_error(others):
    assert not after_result(others | {"error": "no"})[1]
    if after_result(others)[1]:
        reached("approved_without_it")
