"""A held call that is gated again."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policy.senders.test_askers import restored
from tests.support.core import Core
from tests.support.outcomes import reached, reaches
from wardstream import Refusal
from wardstream.policy.state import tables
from wardstream.policy.state.forgetting import forget_before

TOOLS = {"pay": {"action_type": "payment", "destinations": ["to"]}}
CALL = {"tool": "pay", "arguments": {"to": "new@example.net", "amount": 10}, "call_id": "c"}


@pytest.fixture
def core():
    core = Core(tools=TOOLS)
    core.result("a bill")
    return core


def test_it_joins_its_prompt_is_allowed_once_approved_and_is_over_with_its_result(core):
    held = core.gate(**CALL)
    reordered = CALL | {"arguments": {"amount": 10, "to": "new@example.net"}, "channel_type": "owner_dm"}
    assert core.gate(**reordered).approval_id == held.approval_id
    assert len(list(core.tables.pending())) == 1
    core.approve(held)
    core.tables = restored(core)
    resumed = core.gate(**CALL)
    assert (resumed.recommendation, resumed.approval_id) == ("allow", None)
    assert core.outcome.header.related["approval_id"] == held.approval_id
    core.result("Error: timed out", tool="pay", call_id="c")
    assert core.gate(**CALL).approval_id not in (None, held.approval_id)


@pytest.mark.parametrize(
    "other",
    [
        {"arguments": {"to": "new@example.net", "amount": 99_000}},
        {"arguments": {"to": "new@example.net", "amount": "10"}},
        {"tool": "pay_again"},
        {"call_id": "d"},
        {"call_id": None},
        {"cwd": "/elsewhere"},
        {"channel_type": "owner_dm", "source_id": "guest"},
        {"session_id": "other"},
    ],
    ids=str,
)
def test_anything_else_is_another_call(core, other):
    core.result("a bill", session_id="other")
    core.gate("look", {"n": 1}, session_id="other")
    core.approve(core.gate(**CALL))
    assert core.gate(**CALL | other).recommendation == "prompt_user"


def test_a_denied_call_stays_denied_and_a_waiting_one_stays_waiting(core):
    held = core.gate(**CALL)
    core.classify("Pay new@example.net")
    assert core.gate(**CALL).approval_id == held.approval_id
    core.confirm("deny", approval_id=held.approval_id)
    assert core.gate(**CALL).recommendation == "block"
    assert core.gate(**CALL | {"call_id": "d"}).recommendation == "allow"


def test_a_withdrawn_prompt_cannot_be_approved_and_the_next_try_is_asked_anew(core):
    held = core.gate(**CALL)
    assert core.confirm("withdraw", approval_id=held.approval_id).decision == "deny"
    with pytest.raises(Refusal, match="already expired"):
        core.approve(held)
    assert core.gate(**CALL).approval_id not in (None, held.approval_id)


def test_a_retry_hears_the_reason_for_a_denial_with_no_secret_and_not_once_it_is_erased(core):
    held, secret = core.gate(**CALL), "wst_" + "a1B2" * 10 + "xyz"
    for decision, reason in (("approve", "Fine"), ("deny", "x" * 501)):
        with pytest.raises(Refusal, match="reason"):
            core.confirm(decision, approval_id=held.approval_id, reason=reason, as_approver=True)
    core.confirm("deny", approval_id=held.approval_id, reason=f"Not with {secret}", as_approver=True)
    assert secret not in repr(core.outcome)
    assert "Not with" in core.gate(**CALL).explanation
    core.tables.blank_approval(("default", held.approval_id), keeps_denial=True)
    assert "Not with" not in core.gate(**CALL).explanation + repr(core.tables.approvals)


@pytest.mark.parametrize("is_approved", [True, False])
def test_a_resumed_call_is_judged_again_against_blocks(core, is_approved):
    held = core.gate(**CALL)
    if is_approved:
        core.approve(held)
    core.publish(tools=TOOLS, rules=[{"id": "stop", "outcome": "block"}])
    assert core.gate(**CALL).recommendation == "block"


def test_a_mark_after_the_approval_asks_again(core):
    core.approve(core.gate(**CALL))
    core.result("score=0.9")
    again = core.gate(**CALL)
    assert again.recommendation == "prompt_user"
    core.approve(again)
    assert core.gate(**CALL).recommendation == "allow"


@pytest.mark.parametrize("is_approved", [True, False])
def test_neither_a_prompt_nor_an_approval_outlasts_its_time(core, is_approved):
    held = core.gate(**CALL)
    if is_approved:
        core.approve(held)
    core.now_us = 900_000_000
    assert core.gate(**CALL).approval_id not in (None, held.approval_id)


def test_the_result_that_ends_an_approval_records_neither_the_asker_nor_the_receiver(core):
    core.approve(core.gate(**CALL, channel_type="owner_dm", source_id="zebra"))
    core.result("done", tool="pay", call_id="c")
    assert "approvals" in [change["table"] for change in core.outcome.changes]
    assert not any(word in repr(core.outcome) for word in ("zebra", "new@example.net"))


def test_an_approval_from_a_clock_that_ran_ahead_resumes_nothing(core):
    core.now_us = 10**13
    core.approve(core.gate(**CALL))
    core.now_us = 0
    assert core.gate(**CALL).recommendation == "prompt_user"


def test_erasure_ends_an_approval(core):
    core.approve(core.gate(**CALL))
    forget_before(core.tables, 10**12)
    assert core.gate(**CALL).recommendation == "prompt_user"


ROUND = ["gate", "approve", "gate"]
moves = st.sampled_from([["gate"], ["approve"], ["deny"], ["result"], ["restart"], ROUND, ROUND[:2]])
histories = st.lists(st.tuples(moves, st.sampled_from("abc")), min_size=3, max_size=20).map(
    lambda drawn: [(step, call_id) for steps, call_id in drawn for step in steps]
)


@reaches(allowed=60, held=100, held_again_after_its_result=3)
@settings(max_examples=200)
@given(histories)
def test_a_held_call_is_never_allowed_without_an_approval_since_its_last_result(steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "SETTLED_APPROVALS_KEPT", 2)
        core = Core(tools={"run": {"action_type": "exec"}})
        prompts, approved, spent = {}, set(), set()
        for step, call_id in steps:
            if step == "gate":
                verdict = core.gate("run", {}, call_id=call_id)
                assert verdict.recommendation != "allow" or call_id in approved
                reached("allowed" if verdict.recommendation == "allow" else "held")
                if call_id in spent - approved:
                    reached("held_again_after_its_result")
                prompts[call_id] = verdict.approval_id
            elif step == "result":
                core.result("done", call_id=call_id)
                spent |= approved & {call_id}
                approved.discard(call_id)
            elif step == "restart":
                core.tables = restored(core)
            else:
                try:
                    answer = core.confirm(step, approval_id=prompts.get(call_id) or "none", as_approver=True)
                except Refusal:
                    continue
                approved |= {call_id} if answer.decision == "allow" else set()
        assert len(list(core.tables.pending())) <= 3
