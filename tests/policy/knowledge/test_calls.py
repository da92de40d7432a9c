"""`calls`, `now`, `source_id` and limits on sums: each call that may run counts once."""

import json

import pytest

from tests.support.core import Core
from wardstream.policy.flaws import flaws_of
from wardstream.policy.state.forgetting import forget_sessions
from wardstream.policy.state.tables import Tables
from wardstream.topics import limits

HOUR_US = 3600 * 10**6
IN_CEL = {"when": 'calls.to("refund").sum("amount") + double(args.amount) > 200.0'}
AS_LIMIT = {"rate_limit": {"sum": "amount", "at_most": 200}}
DAILY = {"rate_limit": {"sum": "amount", "at_most": 200, "seconds": 86400, "per": "sender"}}
ASK = {"id": "ask", "outcome": "prompt", "tool": "refund", "arguments": {"ask": {"equals": True}}}
ANN = {"channel_type": "public_group", "source_id": "ann"}
each_cap = pytest.mark.parametrize("cap", [IN_CEL, AS_LIMIT, DAILY], ids=["cel", "session", "sender"])


def desk(cap, **config):
    tools = {"refund": {"action_type": "payment"}, "look*": {"action_type": "read"}}
    rules = [{"id": "cap", "outcome": "block", "tool": "refund", **cap}, ASK]
    return Core(agents={"*": {"serves": "customers", "tools": tools, "rules": rules}}, **config)


def refund(core, amount, ask=False, **fields):
    return core.gate("refund", {"amount": amount, "ask": ask, "note": "for the kettle"}, **ANN | fields)


def verdicts(core, *amounts, **fields):
    return [refund(core, amount, **fields).recommendation for amount in amounts]


@each_cap
def test_allowed_calls_add_up_and_blocked_ones_do_not(cap):
    core = desk(cap)
    assert verdicts(core, 150, 51, "49.5", 0.5, 0.01) == ["allow", "block", "allow", "allow", "block"]
    assert "kettle" not in repr([core.tables.histories, core.tables.rates])


@each_cap
@pytest.mark.parametrize("odd", [-500, "1.000,00", None, True, [], "nan"])
def test_an_odd_amount_makes_no_room(cap, odd):
    assert verdicts(desk(cap), 200, odd, 1)[-1] == "block"


@each_cap
@pytest.mark.parametrize("keeps_input", [True, False])
def test_a_held_call_counts_once_it_is_approved_and_only_once(cap, keeps_input):
    core = desk(cap, audit={"log_raw_input": keeps_input})
    core.confirm("deny", approval_id=refund(core, 150, ask=True).approval_id)
    first, second = (refund(core, 150, ask=True, call_id=name) for name in "ab")
    assert [core.approve(held).decision for held in (first, second)] == ["allow", "deny"]
    assert verdicts(core, 150, 150, ask=True, call_id="a") == ["allow", "allow"]
    assert verdicts(core, 51, 50) == ["block", "allow"]


@each_cap
@pytest.mark.parametrize("result", ['{"refunded": 150}', '{"status": "cancelled"}'])
def test_a_call_that_a_host_asked_about_counts_once_it_has_a_result(cap, result):
    core = desk(cap)
    refund(core, 150, ask=True, approval="host", call_id="declined")
    assert refund(core, 150, ask=True, approval="host", call_id="c").recommendation == "prompt_user"
    core.result(result, "refund", call_id="c")
    core.result(result, "refund", call_id="c")
    assert verdicts(core, 51) == ["block"]
    if "refunded" in result:
        assert verdicts(core, 50) == ["allow"]


@each_cap
def test_neither_a_snapshot_nor_an_erasure_makes_room(cap):
    core, restored = desk(cap), Tables()
    refund(core, 150)
    for agent_id, change in core.tables.frozen_rows():
        restored.apply(agent_id, json.loads(json.dumps(change)))
    restored.secret, core.tables = core.tables.secret, restored
    assert verdicts(core, 51, 25) == ["block", "allow"]
    forget_sessions(core.tables, lambda *_: "calls", ())
    assert "150" not in repr(core.tables.histories)
    assert verdicts(core, 26) == ["block"]


def test_a_limit_per_sender_spans_sessions_and_lapses():
    core = desk(DAILY)
    assert verdicts(core, 150) + verdicts(core, 100, session_id="t", source_id=" ANN") == ["allow", "block"]
    assert verdicts(core, 200, source_id="bob") == ["allow"]
    assert "ann" not in repr(core.tables.rates)
    core.now_us = 24 * HOUR_US
    assert verdicts(core, 200, session_id="u") == ["allow"]


@pytest.mark.parametrize("cap", [DAILY, {"when": 'source_id == "eve"'}])
def test_an_asker_who_may_be_any_of_several_is_held_to_it(cap):
    core = desk(cap)
    for name in ("ann", "bob"):
        core.classify(channel_type="public_group", source_id=name)
    assert verdicts(core, 1) + verdicts(core, 1, channel_type=None, source_id=None) == ["allow", "block"]


def test_small_amounts_do_not_push_a_large_one_out_of_a_limit(monkeypatch):
    monkeypatch.setattr("wardstream.policy.checks.rates.MOST_COUNTED", 4)
    core = desk(AS_LIMIT)
    assert verdicts(core, 190, *[1] * 11) == ["allow"] * 11 + ["block"]
    assert [len(rate.times_us) for rate in core.tables.rates.values()] == [4]


def test_look_ups_do_not_push_a_refund_out_and_a_rule_that_needs_a_lost_call_matches(monkeypatch):
    monkeypatch.setattr(limits, "CALLS_A_SESSION", 4)
    core, whole = desk(IN_CEL), desk({"when": "size(calls) > 100"})
    for one in (core, whole):
        refund(one, 150)
        for _ in range(5):
            one.gate("look", **ANN)
    assert verdicts(whole, 1) == ["block"]
    assert verdicts(core, 51, 1, 1, 1) == ["block", "allow", "allow", "block"]


@pytest.mark.parametrize(
    "note", ["x " * limits.CALL_KEPT_SIZE, "password: Zq8!mm3-xk"], ids=["long", "secret"]
)
def test_an_argument_that_cannot_be_kept_is_not_taken_for_absent(note):
    core = desk({"when": "calls.exists(c, has(c.args.note))"})
    assert core.gate("look", {"note": note}, **ANN).recommendation == "allow"
    assert note not in repr(core.tables.histories)
    assert verdicts(core, 1) == ["block"]


@pytest.mark.parametrize(
    "when",
    [
        'calls.exists(c, c.tool == "refund" && c.args == args)',
        'calls.map(c, c.action_type == "payment", c["args"]["amount"]).sum() == 5.0',
        'calls.to("ref*").exists(c, now - c.time == duration("1h"))',
        'now > timestamp("1970-01-01T00:59:59Z")',
    ],
)
def test_a_condition_sees_earlier_calls_and_the_time(when):
    core = desk({"when": when})
    assert verdicts(core, 5) == ["allow"]
    core.now_us = HOUR_US
    assert verdicts(core, 5) == ["block"]


def test_no_call_is_kept_unless_a_rule_reads_them():
    core = desk(AS_LIMIT)
    refund(core, 5)
    assert core.tables.histories == {}


@pytest.mark.parametrize(
    ("total", "warnings"),
    [
        ('calls.to("pay").sum("n") + args.n', 1),
        ('args.n + calls.to("pay").sum("n")', 1),
        ('calls.to("pay").sum("n") + 10', 1),
        ('calls.to("pay").sum("n") + 10.5', 0),
        ('double(args.n) + calls.to("pay").sum("n")', 0),
    ],
)
def test_adding_what_may_be_a_whole_number_to_a_sum_is_warned_of(total, warnings):
    policy = Core(rules=[{"id": "cap", "outcome": "block", "when": f"{total} > 200"}]).policy
    assert [flaw.is_sure for flaw in flaws_of(policy)] == [False] * warnings
