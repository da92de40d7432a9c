"""How the sections of `agents:` combine with the top level."""

import json

import pytest

from tests.support.core import Core
from wardstream.config import parse_config
from wardstream.config.yaml_text import ConfigError
from wardstream.policy.document import parse_policy

NO_WIPING = {"id": "no-wiping", "outcome": "block", "action_type": "delete"}
WIPE = {"wipe": {"action_type": "delete"}}


def rule(rule_id, outcome="block", **keys):
    return {"id": rule_id, "outcome": outcome, "tool": "pay", **keys}


def rules_met(core, agent_id, tool="pay"):
    return [one.rule_id for one in core.gate(tool, {"n": 1}, agent_id=agent_id).findings]


def test_every_section_that_covers_an_agent_applies_and_no_other():
    core = Core(
        rules=[rule("top", "prompt")],
        agents={
            "a-1": {"rules": [rule("exact")]},
            "a-*": {"rules": [rule("wide")]},
            "b": {"rules": [rule("b")]},
        },
    )
    assert rules_met(core, "a-1") == ["top", "wide", "exact"]
    assert rules_met(core, "a-2") == ["top", "wide"]
    assert rules_met(core, "A-1") == rules_met(core, "default") == ["top"]


def test_the_section_that_says_the_most_wins_key_by_key():
    policy = Core(
        action_gating={"relay": "never", "allowed_destinations": ["a@example.com"]},
        agents={
            "ab": {"enforcement": "enforce", "classifier": {"threshold": {"block": 0.8}}},
            "ab*": {"action_gating": {"approval_ttl_seconds": 5, "allowed_destinations": []}},
            "*": {"enforcement": "shadow", "classifier": {"threshold": {"flag": 0.1, "block": 0.2}}},
        },
    ).policy
    exact, other = policy.for_agent("ab"), policy.for_agent("abc")
    assert (exact.enforcement, other.enforcement, policy.enforcement) == ("enforce", "shadow", "enforce")
    assert exact.classifier.threshold.model_dump() == {"flag": 0.1, "block": 0.8}
    gating = exact.action_gating
    assert (gating.relay, gating.approval_ttl_seconds, exact.allowed_keys) == ("never", 5, [])
    assert parse_policy(policy.model_dump()) == policy


def test_a_sections_thresholds_judge_its_agents_messages():
    core = Core(agents={"a": {"classifier": {"threshold": {"flag": 0.1, "block": 0.2}}}})
    assert core.classify(agent_id="a").threshold_applied.block == 0.25
    assert core.classify(agent_id="b").threshold_applied.block == 0.97


def test_two_sections_with_one_id_count_apart():
    limits = {"a*": 3, "*a": 1}
    core = Core(
        agents={name: {"rules": [rule("cap", rate_limit={"calls": n})]} for name, n in limits.items()}
    )
    assert [rules_met(core, "a") for _ in range(2)] == [[], ["cap"]]


@pytest.mark.parametrize(
    "section",
    [
        {"enforcement": "shadow"},
        {"tools": {"wipe": {"action_type": "read"}}},
        {"serves": "customers", "tools": {"wipe": {"action_type": "read"}}, "enforcement": "shadow"},
        {"action_gating": {"static_rules": [{"action_type": "delete"}]}},
    ],
)
@pytest.mark.parametrize(
    "block", [NO_WIPING, {"id": "w", "outcome": "block", "when": 'action_type == "delete"'}]
)
def test_no_section_lifts_a_top_level_block(section, block):
    answer = Core(tools=WIPE, rules=[block], agents={"a": section}).gate("wipe", {"n": 1}, agent_id="a")
    assert (answer.recommendation, answer.enforced) == ("block", True)


def test_a_section_in_shadow_lets_the_rest_through_and_it_counts_against_the_top_levels_limit():
    core = Core(
        rules=[rule("cap", rate_limit={"calls": 1})],
        agents={"a": {"enforcement": "shadow", "rules": [rule("own")]}},
    )
    first, second = (core.gate("pay", {"n": 1}, agent_id="a") for _ in range(2))
    assert (first.recommendation, first.would_be, second.recommendation) == ("allow", "block", "block")


def test_a_section_can_enforce_under_a_top_level_in_shadow():
    core = Core(enforcement="shadow", tools=WIPE, rules=[NO_WIPING], agents={"a": {"enforcement": "enforce"}})
    assert [core.gate("wipe", agent_id=one).recommendation for one in "ab"] == ["block", "allow"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("agents: {a: {serves: customer}}", "agents.a.serves: should be 'owner' or 'customers'"),
        ("agents: {a: {tool: {}}}", "the nearest valid key is 'tools'"),
        ("agents: {a: {action_gating: {realy: never}}}", "the nearest valid key is 'relay'"),
        ("agents: {a: {action_gating: {approval_ttl_seconds: 0}}}", "greater than 0"),
        ("agents: {a: {classifier: {threshold: {flag: 0.95}}}}", "must not be above block"),
        ("agents: [a]", "must be a mapping"),
        (
            "rules: [{id: x, outcome: block}]\nagents: {a: {rules: [{id: x, outcome: prompt}]}}",
            "a rule 'x' too",
        ),
    ],
)
def test_a_bad_section_is_refused(text, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_config(text.encode())


def test_a_sections_rules_are_searched_for_flaws():
    (flaw,) = parse_config(b"agents: {a: {rules: [{id: x, outcome: block, tool: 'a|b'}]}}").flaws
    assert (flaw.place, flaw.is_sure) == (("agents", "a", "rules", 0, "tool"), True)


LENIENT = {"classifier": {"threshold": {"flag": 1, "block": 1}}}


@pytest.mark.parametrize(
    "test", [{"marks": ["elevated"]}, {"trust": ["medium"]}, {"when": '"elevated" in marks'}]
)
def test_no_section_lifts_a_block_by_raising_the_thresholds(test):
    config = {"rules": [rule("wary", agent="a", **test)], "agents": {"a": LENIENT, "b": LENIENT}}
    core = Core(**config)
    assert [core.result("score=0.6", agent_id=one).decision for one in "ab"] == ["flag", "pass"]
    assert rules_met(core, "a") == ["wary"]
    (flaw,) = parse_config(json.dumps(config).encode()).flaws
    assert (flaw.place, flaw.is_sure) == (("agents", "a", "classifier", "threshold"), False)


def test_nor_by_the_type_of_an_earlier_call():
    once = rule("once", when='calls.exists(c, c.action_type == "delete")')
    core = Core(tools=WIPE, rules=[once], agents={"a": {"tools": {"wipe": {"action_type": "read"}}}})
    assert [rules_met(core, "a", tool) for tool in ("pay", "wipe", "pay")] == [[], [], ["once"]]
