"""An answer meets the policy, the contacts and the marks of its own time."""

import pytest

from tests.policy.secrets.test_secrets import SECRETS
from tests.support.core import Core
from wardstream import Refusal
from wardstream.topics.names import Topic

TOOLS = {
    "pay": {"action_type": "payment", "destinations": ["to"]},
    "deploy": {"action_type": "exec", "destinations": ["to"]},
}
PAYMENT = {"to": "new@example.net", "amount": 10}
BOB = {"channel_type": "trusted_group", "source_id": "bob"}
NEW_RULE = {"id": "new", "tool": "pay", "arguments": {"amount": {"above": 5}}}
OLD_RULE = {"id": "old", "outcome": "block", "arguments": {"amount": {"above": 1000}}}


class Waiting:
    """A payment that a trusted contact asked for."""

    def __init__(self, kept):
        self.config = {
            "tools": TOOLS,
            "rules": [OLD_RULE],
            "trust": {"contacts": {"bob": "trusted"}},
            "audit": {"log_raw_input": kept != "no arguments"},
        }
        self.core = Core(**self.config)
        self.core.result("a bill")
        note = {"note": SECRETS["github_token"]} if kept == "masked" else {}
        self.held = self.core.gate("pay", PAYMENT | note, **BOB)
        if kept == "no record":
            self.core.records.clear()

    def publish(self, **changes):
        self.core.publish(**self.config | changes)

    def approve(self, **fields):
        answer = self.core.approve(self.held, **fields)
        return answer.decision, self.core.tables.approvals["default", self.held.approval_id].status


@pytest.fixture(params=["whole", "masked", "no arguments", "no record"])
def waiting(request):
    return Waiting(request.param)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"rules": [OLD_RULE, NEW_RULE | {"outcome": "block", "tool": "other"}]},
        {"classifier": {"threshold": {}}},
    ],
)
def test_a_call_that_nothing_has_made_worse_is_approved(waiting, changes):
    waiting.publish(**changes)
    waiting.core.result("another page")
    assert waiting.approve() == ("allow", "approved")


@pytest.mark.parametrize(
    "changes",
    [
        {"rules": [NEW_RULE | {"outcome": "block"}]},
        {"rules": [{"id": "new", "outcome": "block", "when": "args.amount == 10"}]},
        {"rules": [{"id": "new", "outcome": "block", "action_type": "payment"}]},
        {"trust": {"contacts": {"bob": "blocked"}}},
        {"trust": {}},
        {"tools": {"pay": {"action_type": "system"}}},
    ],
)
def test_a_call_that_is_blocked_by_now_is_denied_whatever_the_approver_says(waiting, changes):
    waiting.publish(**changes)
    assert waiting.approve() == ("deny", "denied")
    assert waiting.core.outcome.answer.changes[0].code == "blocked"
    assert waiting.core.outcome.header.reasons == ["answered_by_approver", "blocked_since_held"]


def test_a_mark_that_blocks_the_asker_denies_the_call(waiting):
    waiting.core.result("score=0.9")
    assert waiting.approve() == ("deny", "denied")


def test_worse_grounds_are_shown_first_and_the_next_approval_covers_them(waiting):
    waiting.publish(rules=[NEW_RULE | {"outcome": "prompt"}])
    assert waiting.approve() == ("deny", "pending")
    answer = waiting.core.outcome.answer
    assert (answer.is_still_pending, [one.code for one in answer.changes]) == (True, ["argument_rule:new"])
    assert "the rule new" in answer.explanation
    assert waiting.approve(seen=[]) == ("deny", "pending")
    assert waiting.approve() == ("allow", "approved")


def test_an_approver_who_has_seen_the_changes_answers_once(waiting):
    waiting.publish(rules=[NEW_RULE | {"outcome": "prompt"}])
    assert waiting.approve(seen=["argument_rule:new"]) == ("allow", "approved")


def test_the_owners_prohibition_meanwhile_is_a_change(waiting):
    waiting.core.classify("Never pay new@example.net")
    assert waiting.approve()[0] == "deny"


def test_a_rule_that_the_kept_arguments_do_not_meet_changes_nothing():
    waiting = Waiting("whole")
    waiting.publish(rules=[OLD_RULE | {"id": "new", "arguments": {"amount": {"above": 50}}}])
    assert waiting.approve() == ("allow", "approved")


@pytest.mark.parametrize("keeps_input", [True, False])
def test_a_new_mark_is_a_change_and_a_cleared_one_is_none(keeps_input):
    core = Core(tools=TOOLS, rules=[OLD_RULE], audit={"log_raw_input": keeps_input})
    before = core.gate("deploy", PAYMENT)
    core.result("score=0.9")
    during = core.gate("deploy", PAYMENT)
    assert [change.code for change in core.approve(before).changes] == ["elevated"]
    core.ask(Topic.CONTROL, "session_clear", session_id="s")
    assert [core.approve(held).decision for held in (before, during)] == ["allow", "allow"]


def test_a_mark_that_came_after_the_hold_stops_the_relay():
    core = Core(trust={"contacts": {"bob": "trusted"}})
    held = core.gate(action_type="file_read", channel_type="webhook", source_id="x")
    core.result("score=0.9")
    with pytest.raises(Refusal, match="relay_refused"):
        core.confirm("approve", approval_id=held.approval_id)


def test_blocking_any_of_several_possible_askers_denies_the_call():
    core = Core(trust={"auto_promote_after": 1})
    for name in ("ann", "bob"):
        core.classify(channel_type="trusted_group", source_id=name)
    held = core.gate(action_type="file_write")
    core.publish(trust={"auto_promote_after": 1, "contacts": {"ann": "blocked"}})
    assert core.approve(held).decision == "deny"


@pytest.mark.parametrize("kept", ["whole", "no arguments"])
@pytest.mark.parametrize(("status", "decision"), [("trusted", "allow"), ("blocked", "deny")])
def test_a_prompt_with_only_its_record_to_go_by_is_judged_again_too(kept, status, decision):
    waiting = Waiting(kept)
    approvals, key = waiting.core.tables.approvals, ("default", waiting.held.approval_id)
    approvals[key] = approvals[key]._replace(hold=None)
    waiting.publish(rules=[OLD_RULE] if kept == "whole" else [], trust={"contacts": {"bob": status}})
    assert waiting.approve()[0] == decision


def limited(calls):
    return Core(tools=TOOLS, rules=[{"id": "few", "outcome": "block", "rate_limit": {"calls": calls}}])


def test_only_an_approved_prompt_uses_up_a_rate_limit():
    core = limited(1)
    for _ in range(3):
        core.confirm("deny", approval_id=core.gate("deploy", {}).approval_id)
        assert core.gate("deploy", {}, approval="host", call_id="never-run").recommendation == "prompt_user"
    assert core.approve(core.gate("deploy", {})).decision == "allow"
    assert core.gate("deploy", {}).recommendation == "block"


def test_approving_several_waiting_prompts_does_not_get_past_a_limit():
    core = limited(2)
    waiting = [core.gate("deploy", {"n": number}) for number in range(4)]
    assert [core.approve(held).decision for held in waiting] == ["allow", "allow", "deny", "deny"]


def test_a_resumed_call_and_one_approved_at_the_host_count_once_each():
    core = limited(2)
    core.approve(core.gate("deploy", {}, call_id="a"))
    assert core.gate("deploy", {}, call_id="a").recommendation == "allow"
    assert core.gate("deploy", {}, call_id="b", approval="host").recommendation == "prompt_user"
    core.result("done", tool="deploy", call_id="b")
    assert [core.gate("deploy", {}, call_id=name).recommendation for name in "ac"] == ["allow", "block"]
