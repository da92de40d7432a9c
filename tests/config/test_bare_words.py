"""A file means what its writer meant, or is refused with the cause."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.core import Core
from wardstream.config import ConfigError, parse_config, vet
from wardstream.policy.document import parse_policy
from wardstream.topics.encoding import parse_json_unchecked, to_json_unchecked


def vetted(text):
    config = parse_config(text.encode())
    vet(config, Path("policy.yaml"))
    return config


def blocks(test, value):
    """With the policy as the log gives it back."""
    config = vetted(f"rules:\n- id: r\n  outcome: block\n  arguments:\n    x:\n      {test}\n")
    core = Core()
    core.policy = parse_policy(parse_json_unchecked(to_json_unchecked(config.policy_document())))
    return core.gate("t", {"x": value}).recommendation == "block"


@pytest.mark.parametrize(
    ("test", "matching", "others"),
    [
        ("equals: [NO, SE]", ["NO", "no", "SE"], [False, "false"]),
        ("equals: ON", ["ON"], [True]),
        ("equals: off", ["off", False], [True, "on"]),
        ("equals: Yes", ["yes", True], [False]),
        ("equals: true", [True, "true"], ["yes", 1]),
        ("equals: 0012345670", ["0012345670", 12345670], [2739128, "2739128"]),
        ("equals: 0365", ["0365", 365], [245]),
        ("equals: '0365'", ["0365"], [365]),
        ("equals: 12:30", ["12:30"], [750]),
        ("equals: 1:20:30.5", ["1:20:30.5"], [4830.5]),
        ("equals: 0x1F", ["0x1f", 31], [0]),
        ("equals: 1_000", ["1_000", 1000], [1]),
        ("equals: +4712345678", ["+4712345678"], ["+4712345679"]),
        ("equals: 12e45678", ["12e45678"], ["12e45679"]),
        ("equals: 1e3", ["1e3", 1000], [1]),
        ("equals: 1.10", ["1.10", 1.1], [1.11]),
        ("equals: 2026-03-01", ["2026-03-01"], ["2026-03-02"]),
        ("equals: [=, <<, _, .inf]", ["=", "<<", "_", ".inf"], ["inf"]),
        ("equals: 1234567890123456789", [1234567890123456789], ["1234567890123456788", 1234567890123456788]),
        ("equals: 9007199254740992", ["9007199254740992.0"], ["9007199254740993"]),
        ("{equals: [0365], negate: yes}", ["365", 365, "00365"], ["0365"]),
        ("{equals: yes, negate: true}", [False, "no"], [True, "yes"]),
        ('equals: "\\ud83d\\ude00"', ["\U0001f600"], ["?"]),
        ("glob: 0365", ["0365"], [365]),
        ("regex: 0365", ["a0365"], ["365"]),
        (r"regex: '\brm\b'", ["a rm b"], ["firm"]),
        (r"regex: \brm\b", ["a rm b"], ["firm"]),
        ("above: 0365", [366], [365, 300]),
        ("above: 1e3", [1001], [1000]),
        ("above: 1_000", [1001], [1000]),
        ("above: 9007199254740992", [2**53 + 1, "9007199254740993", "9007199254740992.5"], [2**53]),
        ("at_least: 9007199254740993.0", [2**53 + 1], [2**53]),
        ("above: 1000000000000000000", ["1000000000000000050", 10**18 + 1], [10**18, "1e18"]),
        ("below: 100000000000000000", [10**17 - 1], [10**17]),
        (f"at_most: {2**80}", [2**80], [2**80 + 1]),
        ("at_least: 0.1", [0.1, "0.1", "0.10"], ["0.09999999999999999999"]),
        ("above: 0.1", ["0.10000000000000000001"], [0.1, "0.1"]),
    ],
)
def test_a_rule_matches_what_its_writer_meant(test, matching, others):
    assert [value for value in matching + others if blocks(test, value)] == matching


def test_a_number_that_was_rounded_onto_a_bound_is_held():
    assert blocks("above: 9007199254740992", json.loads("9007199254740993.0"))


@given(st.integers(-(10**40), 10**40), st.integers(-2, 2), st.booleans())
def test_a_whole_bound_is_exact(bound, step, as_text):
    value = str(bound + step) if as_text else bound + step
    found = [blocks(f"{name}: {bound}", value) for name in ("above", "at_least", "below", "at_most")]
    assert found == [step > 0, step >= 0, step < 0, step <= 0]


@given(st.from_regex(r"[-+]?[0-9][0-9a-fox_:.+-]{0,9}[0-9a-f]", fullmatch=True))
def test_any_word_that_looks_like_a_number_equals_itself(word):
    assert blocks(f"equals: {word}", word)
    assert blocks(f"glob: {word}", word)


def test_each_key_takes_a_word_as_its_own_type():
    config = vetted(
        "%YAML 1.1\n---\n"
        "trust: {owners: [+15550100, 0123, no], contacts: {0012345670: blocked, 12:30: blocked}}\n"
        "audit: {retention_days: 0365, log_raw_input: NO}\n"
        "action_gating: {allowlist_learning: on}\n"
        "tools: {on: {vouches: yes}, 2: {vouches: [no]}}\n"
        "shell: {commands: [{id: 7, programs: [7z], arguments: [off, 0777], network: yes}]}\n"
        "version: 1\n"
    )
    assert config.trust.owners == ["+15550100", "0123", "no"]
    assert list(config.trust.contacts) == ["0012345670", "12:30"]
    assert (config.audit.retention_days, config.audit.log_raw_input) == (365, False)
    assert config.action_gating.allowlist_learning is True
    assert {name: one.vouches for name, one in config.tools.items()} == {"on": True, "2": ["no"]}
    (row,) = config.shell.commands
    assert (row.id, row.arguments, row.network) == ("7", ["off", "0777"], True)


def test_anchors_and_merges_are_read():
    config = vetted(
        "tools:\n  a: &mail {action_type: send_email, vouches: no}\n  b: {<<: *mail, vouches: yes}"
    )
    assert [(one.action_type, one.vouches) for one in config.tools.values()] == [
        ("send_email", False),
        ("send_email", True),
    ]


BOMB = "a0: &a0 {k: x}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tools: {a: &a {shell: x}, b: {<<: *a, reads: p, reads: q}}", "'reads' is given twice"),
        ("kafka: {sasl_password: hunter2, sasl_password: hunter2}", "'sasl_password' is given twice"),
        ("kafka: {sasl_password: !!int hunter2}", "`!!` tag"),
        (r'rules: [{arguments: {x: {regex: "\d+"}}}]', "a backslash needs single quotes"),
        ("rules: [{tool: *_delete}]", "a text that starts with * needs quotes"),
        ("rules: [{id: r, outcome: block, arguments: {x: {above: 12:30}}}]", "must be a finite number"),
        ("rules: [{id: r, outcome: block, arguments: {x: {above: true}}}]", "must be a finite number"),
        ("rules: [{id: r, outcome: block, arguments: {x: {above: 1e999}}}]", "must be a finite number"),
        ("rules: [{id: r, outcome: block, arguments: {x: {above: 0.12345678901234567891}}}]", "15 digits"),
        ("rules: [{id: r, outcome: block, arguments: {x: {above: 5, at_most: 5}}}]", "no number is within"),
        ("rules: &r [*r]", "an alias holds itself"),
        pytest.param(BOMB, "with its aliases written out", id="aliases"),
        pytest.param("#" * (2 << 20) + "\n", "over the limit of 2,097,152 bytes", id="size"),
    ],
)
def test_a_file_that_cannot_be_read_as_meant_is_refused_with_the_cause(text, cause):
    with pytest.raises(ConfigError) as raised:
        vetted(text)
    assert cause in str(raised.value)
    assert "hunter2" not in str(raised.value)
