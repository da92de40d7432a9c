import json

import pytest

from tests.support.core import Core
from wardstream.config import ConfigError, parse_config


def core_with(**rule):
    return Core(tools={"*": {"action_type": "read"}}, rules=[{"id": "r", "outcome": "block", **rule}])


@pytest.mark.parametrize(
    ("test", "matching", "others"),
    [
        ({"equals": "prod"}, ["prod", " PROD ", ["dev", "prod"]], ["production", None]),
        ({"equals": [5, True]}, [5.0, "5", "5.0", True], [6, False, 1]),
        ({"glob": "*.example.com"}, ["a.EXAMPLE.com", "a\n.example.com"], ["example.com"]),
        (
            {"glob": "*@example.com", "negate": True},
            [["a@example.com", "b@evil.net"]],
            [["a@example.com"], None],
        ),
        ({"regex": r"(?i)drop.+table"}, ["x; DROP\n\ud800TABLE t"], ["table drop"]),
        ({"regex": r"^(a+)+$"}, ["aaa"], ["a" * 100_000 + "!"]),
        ({"above": 1000}, [1000.01, "1e6", 10**400, "5,000", "lots"], [1000, "999", -5000]),
        ({"at_least": 1, "at_most": 9, "negate": True}, [0, 10, "nan"], [1, 9]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_value_test_matches_what_it_says(test, matching, others):
    core = core_with(arguments={"outer.value": test})
    answers = [core.gate("t", {"outer": [{"value": value}]}).recommendation for value in matching + others]
    assert answers == ["block"] * len(matching) + ["allow"] * len(others)


def test_every_condition_must_match_and_the_verdict_names_the_rule():
    core = core_with(
        agent="bill*",
        tool=["pay", "refund"],
        trust="high",
        arguments={"a": {"equals": 1}, "b": {"equals": 2}},
    )
    call = {"tool": "pay", "arguments": {"a": 1, "b": 2}, "agent_id": "billing"}
    verdict = core.gate(**call)
    assert [(one.code, one.outcome, one.rule_id) for one in verdict.findings] == [
        ("argument_rule", "block", "r")
    ]
    assert core.outcome.header.related["rule_id"] == "r"
    differences = [
        {"tool": "look"},
        {"agent_id": "other"},
        {"arguments": {"a": 1}},
        {"channel_type": "webhook", "source_id": "x"},
    ]
    assert [core.gate(**call | difference).findings for difference in differences] == [[]] * 4


@pytest.mark.parametrize(("mark", "text"), [("exposed", "a page"), ("elevated", "score=0.6")])
def test_a_rule_can_wait_for_a_mark(mark, text):
    core = core_with(marks=mark, outcome="prompt")
    assert core.gate(action_type="read").recommendation == "allow"
    core.result(text)
    assert core.gate(action_type="read").recommendation == "prompt_user"


def test_a_cel_condition_sees_the_call_and_holds_it_when_it_cannot_be_worked_out():
    when = 'args.price * args.count > 100 || args.to.exists(one, !one.endsWith("@example.com") && "exposed" in marks)'
    core = core_with(tool="buy", when=when)

    def answer(**changes):
        return core.gate(
            "buy", {"price": 10, "count": 10, "to": ["\ud800@example.com"]} | changes
        ).recommendation

    assert [answer(to=["x@example.net"]), answer(), answer(to=["x@example.net"])] == [
        "allow",
        "allow",
        "block",
    ]
    assert [answer(count=11), answer(count="1"), answer(count=None), answer(count=2**63 - 1)] == ["block"] * 4


def test_a_rule_never_makes_an_answer_milder():
    core = core_with(outcome="prompt")
    assert core.gate(action_type="exec", channel_type="webhook", source_id="x").recommendation == "block"


def test_a_rate_limit_counts_one_sessions_calls_within_its_time():
    core = core_with(tool="t", rate_limit={"calls": 2, "seconds": 60})

    def answer(at_seconds, **fields):
        core.now_us = at_seconds * 1_000_000
        return core.gate("t", {}, **fields).recommendation

    assert [answer(0), answer(30), answer(59), answer(59, session_id="other")] == [
        "allow",
        "allow",
        "block",
        "allow",
    ]
    assert [answer(61), answer(62)] == ["allow", "block"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([{"arguments": {"a": {"regex": "(?=x)"}}}], "rules[0].arguments.a.regex: not an RE2 expression"),
        ([{"arguments": {"a": {}}}], "give equals, glob"),
        ([{"arguments": {"a": {"above": 5, "below": 1}}}], "no number is within"),
        ([{"arguments": {"a": {"abov": 5}}}], "the nearest valid key is 'above'"),
        ([{"when": "args.a >"}], "rules[0].when: not valid CEL at line 1, column 9"),
        ([{"when": "arguments.a > 1"}], "there is no variable 'arguments'"),
        ([{"outcome": "allow"}], "should be 'prompt' or 'block'"),
        ([{"action_type": "paymnet"}], "the nearest is 'payment'"),
        ([{}, {}], "two rules have the id 'r'"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(rules, message):
    with pytest.raises(ConfigError) as raised:
        parse_config(
            json.dumps({"rules": [{"id": "r", "outcome": "block"} | rule for rule in rules]}).encode()
        )
    assert message in str(raised.value)


def test_a_number_that_cel_cannot_hold_counts_as_a_match():
    core = Core(rules=[{"id": "r", "outcome": "block", "when": "has(args.force)"}])
    assert [core.gate("t", {"n": n}).recommendation for n in (1, 10**400)] == ["allow", "block"]
