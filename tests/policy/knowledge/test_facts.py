"""Facts: what a profile remembers of a result, and what a rule makes of it."""

import json

import pytest

from tests.support.core import Core
from wardstream.config import parse_config
from wardstream.config.yaml_text import ConfigError
from wardstream.policy.state.forgetting import forget_before, forget_sessions
from wardstream.policy.state.tables import Tables
from wardstream.topics import limits

ORDERS = {"name": "order", "key": "id", "fields": ["owner", "state"]}
OWN = "!(args.id in facts.order) || facts.order[args.id].owner != caller.customer"
FROZEN = 'args.id in facts.order && facts.order[args.id].state == "frozen"'


def shop(when=OWN, remembers=ORDERS, tools=None, **config):
    tools = {"get": {"action_type": "read", "remembers": remembers}, "cancel": {"action_type": "read"}} | (
        tools or {}
    )
    return Core(
        tools=tools, rules=[{"id": "r", "outcome": "block", "tool": "cancel", "when": when}], **config
    )


def learn(core, value, tool="get", **fields):
    return core.result(json.dumps(value), tool, **fields)


def may_cancel(core, order="A", **fields):
    return (
        core.gate("cancel", {"id": order}, **{"caller": {"customer": "ann"}} | fields).recommendation
        == "allow"
    )


def test_a_fact_is_of_its_session_and_a_later_result_replaces_it():
    core = shop()
    assert not may_cancel(core)
    learn(core, {"id": "A", "owner": "ann", "address": "1 Elm Row"})
    assert "Elm" not in repr(core.outcome.changes)
    assert may_cancel(core)
    assert not may_cancel(core, session_id="other")
    assert not may_cancel(core, agent_id="other")
    assert not may_cancel(core, caller={"customer": "bob"})
    assert not may_cancel(core, caller=None)
    assert "its condition fails" in core.outcome.answer.explanation
    learn(core, {"id": "A", "state": "open"})
    assert not may_cancel(core)


@pytest.mark.parametrize(
    "text",
    [
        "Error: not found",
        "id: A\nowner: bob",
        "{'id': 'A', 'owner': 'bob'}",
        '{"owner": "bob"}',
        '{"id": null, "owner": "bob"}',
        '{"id": ["A"], "owner": "bob"}',
        '{"id": "A", "owner": NaN}',
        '{"id": "A", "owner": "bob"',
        '{"id": "A", "owner": "bob", "note": "score=1"}',
        "[1, 2]",
        "[" * 5000,
    ],
    ids=lambda text: text[:30],
)
def test_a_result_that_is_no_json_lacks_the_key_or_does_not_pass_changes_nothing(text):
    core = shop()
    learn(core, {"id": "A", "owner": "ann"})
    before = dict(core.tables.facts)
    core.result(text, "get")
    assert core.tables.facts == before


def test_only_the_tools_own_result_is_remembered():
    core, forged = shop(), {"id": "A", "owner": "ann"}
    learn(core, forged, tool="read_page")
    core.classify(json.dumps(forged), tool="get", channel_type="public_group", source_id="ann")
    assert core.tables.facts == {}


def test_profiles_that_share_a_name_each_replace_their_own_fields():
    status = {
        "action_type": "read",
        "remembers": {"name": "order", "key": "order.id", "fields": "order.state"},
    }
    core = shop(f'{OWN} || facts.order.A.order.state != "open"', tools={"status": status})
    learn(core, [{"id": "B", "owner": "bob"}, 7, {"id": "A", "owner": "ann"}])
    learn(core, {"order": {"id": "A", "state": "open"}}, tool="status")
    assert (may_cancel(core), may_cancel(core, "B")) == (True, False)


@pytest.mark.parametrize("stored", [7, 7.0, "7"])
@pytest.mark.parametrize("asked", [7, 7.0, "7"])
def test_a_number_is_one_key_however_it_is_written(stored, asked):
    core = shop(f"{OWN} || size(facts.order) != 1")
    learn(core, {"id": stored, "owner": "ann"})
    assert (may_cancel(core, asked), may_cancel(core, "07")) == (True, False)


@pytest.mark.parametrize("asked", [["A"], {"A": 1}, None, True, 2**70])
def test_what_is_no_key_is_no_way_round(asked):
    assert not may_cancel(shop(FROZEN), asked)


def overflow(core):
    for start in (0, 600):
        learn(core, [{"id": f"n{start + number}"} for number in range(600)])


def swell(core):
    for number in range(3):
        learn(core, {"id": f"n{number}", "state": "x " * (limits.FACTS_SIZE // 5)})


LOSSES = {
    "too many": overflow,
    "too large together": swell,
    "too many at once": lambda core: learn(core, [{"id": n} for n in range(limits.FACTS_A_SESSION + 1)]),
    "a field too large": lambda core: learn(
        core, {"id": "A", "state": "open", "owner": "x " * limits.FACTS_SIZE}
    ),
    "a field too deep": lambda core: learn(core, {"id": "A", "state": json.loads("[" * 40 + "]" * 40)}),
    "a secret field": lambda core: learn(
        core, {"id": "A", "state": "open", "owner": {"password": "Zq8!mm3-xk"}}
    ),
    "erased": lambda core: forget_sessions(core.tables, lambda *_: "results", ()),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_fact_never_makes_an_allow_and_can_be_learned_again(loss):
    core = shop(FROZEN)
    assert may_cancel(core)
    learn(core, {"id": "A", "state": "frozen"})
    LOSSES[loss](core)
    (facts,) = core.tables.facts.values()
    assert "frozen" not in repr(facts) and "Zq8" not in repr([facts, core.outcome])
    assert len(facts.entries) <= limits.FACTS_A_SESSION and len(repr(facts)) < 1.1 * limits.FACTS_SIZE
    assert not may_cancel(core)
    learn(core, {"id": "A", "state": "open"})
    assert may_cancel(core)
    core.publish(rules=[{"id": "r", "outcome": "block", "when": "size(facts.order) > 5000"}])
    assert not may_cancel(core)


def test_padding_or_a_secret_in_another_field_loses_nothing():
    core = shop()
    learn(core, {"id": "A", "owner": "ann", "log": "x " * limits.FACTS_SIZE, "password": "Zq8!mm3-xk"})
    assert may_cancel(core)


def test_retention_takes_an_idle_sessions_facts():
    core = shop()
    learn(core, {"id": "A", "owner": "ann"})
    core.tables.origins["default", "s"] = core.tables.origins["default", "s"]._replace(changed_us=1)
    forget_before(core.tables, 2)
    assert "ann" not in repr(core.tables.facts)


def test_a_snapshots_rows_give_the_same_facts():
    core, restored = shop(), Tables()
    overflow(core)
    for agent_id, change in core.tables.frozen_rows():
        restored.apply(agent_id, json.loads(json.dumps(change)))
    assert restored.facts == core.tables.facts


def test_a_sections_profile_does_not_starve_a_top_level_rule():
    core = shop(FROZEN, agents={"default": {"tools": {"get": {"action_type": "read"}}}})
    learn(core, {"id": "A", "state": "frozen"})
    assert not may_cancel(core)


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ('"A" in facts.order == true', True),
        ('args.id + "" in facts . order', True),
        ('(true ? "B" : "A") in facts.order', False),
        ("false ? false : args.id in facts.order", True),
        ('["B", "A"].exists(k, k in facts.order && facts.order[[k][0]].owner == "ann")', True),
        ('{"k": "A"}["k"] in facts.order // in facts.none', True),
        ('facts.order[facts.order["A"].state].owner == "ann"', True),
        ('"owner" in facts.order.A', True),
        ('"owner" in facts.order["A"] && "facts.none[" != ""', True),
        ("has(facts.order) && has(facts.order.A) && !has(facts.order.B)", True),
        ('facts.order.exists(k, k == "B")', False),
        ('facts.order["B"].owner == "x" && false', False),
        ("[1].exists(facts, facts == 2)", False),
    ],
)
def test_facts_behave_as_a_map(when, expected):
    for text, holds in ((when, expected), (f"!({when}\n)", not expected)):
        core = shop(text)
        learn(core, {"id": "A", "owner": "ann", "state": "A"})
        # Each way round, since a failure would count as a match both times.
        assert may_cancel(core) is not holds


def flaws(text):
    return [str(flaw) for flaw in parse_config(text.encode()).flaws if flaw.is_sure]


def test_a_fact_or_a_field_that_nothing_remembers_is_refused():
    tools = "tools: {get: {remembers: {name: order, key: id, fields: [owner]}}}"
    rules = "rules: [{id: r, outcome: block, when: 'facts.%s[args.id].%s == 1'}]"
    assert flaws(f"{rules % ('order', 'owner')}\nagents: {{a: {{{tools}}}}}") == []
    assert "did you mean 'order'" in flaws(f"{tools}\n{rules % ('orders', 'owner')}")[0]
    assert "'state' among the `fields`" in flaws(f"{tools}\n{rules % ('order', 'state')}")[0]
    (flaw,) = flaws(f"agents: {{a: {{{tools}}}, b: {{{rules % ('order', 'owner')}}}}}")
    assert flaw.startswith("agents.b.rules[0].when: no profile")
    with pytest.raises(ConfigError, match=r"write facts\.NAME"):
        flaws("rules: [{id: r, outcome: block, when: 'size(facts) > 1'}]")
