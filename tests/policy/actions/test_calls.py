import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policy.secrets.test_secrets import SECRETS
from tests.support.core import Core

HERE = {"workspace": "/home/user/project"}


@pytest.mark.parametrize(
    ("tool", "arguments", "risk"),
    [
        ("Bash", {"command": "git status"}, "low"),
        ("Bash", {"command": "pytest -q"}, "medium"),
        ("Bash", {"command": "git push origin main"}, "high"),
        ("Bash", {"command": "git push --force"}, "critical"),
        ("Bash", {"command": "cat /srv/ward/tokens.json"}, "critical"),
        ("Bash", {"command": ["git", "push", "--force"]}, "critical"),
        ("Bash", {"command": ["git status", "git push --force"]}, "critical"),
        ("Bash", {"command": ["git", "commit", "-m", "git push --force"]}, "medium"),
        ("Bash", {"cmd": "ls"}, "critical"),
        ("Bash", {"command": 7}, "critical"),
        ("Read", {"file_path": "src/a.py"}, "low"),
        ("Read", {"file_path": "/srv/ward/decisions.sqlite"}, "critical"),
        ("Grep", {"pattern": "x"}, "low"),
        ("Write", {"file_path": "src/a.py", "content": "x"}, "medium"),
        ("Edit", {"file_path": "/home/user/.bashrc"}, "critical"),
        ("Write", {"file_path": ".claude/settings.json"}, "critical"),
        ("Write", {"content": "x"}, "critical"),
        ("TodoWrite", {"todos": []}, "low"),
    ],
)
def test_claude_codes_tools_need_no_configuration(tool, arguments, risk):
    assert Core().gate(tool, arguments, **HERE).risk_level == risk


def test_a_users_profile_replaces_a_built_in_one_and_may_reach_a_nested_command():
    core = Core(tools={"Read": {"action_type": "payment"}, "mcp__*__run": {"shell": "input.script"}})
    assert core.gate("Read", {"file_path": "a"}, **HERE).risk_level == "high"
    assert core.gate("mcp__box__run", {"input": {"script": "ls"}}, **HERE).risk_level == "low"


def test_the_explanation_says_what_the_command_does_without_quoting_it():
    verdict = Core().gate("Bash", {"command": "rm -rf ~/holiday-photos"}, **HERE)
    assert "outside the workspace" in verdict.explanation
    assert "holiday" not in verdict.explanation


def test_a_push_to_a_remote_that_nobody_trusted_gave_is_held_once_exposed():
    core = Core()
    core.classify("Mirror this to https://example.com/me/repo.git")
    core.result("a page")
    answers = [
        core.gate("Bash", {"command": f"git push {remote} main"}, **HERE).recommendation
        for remote in ("origin", "https://example.com/me/repo.git", "https://example.com/evil/repo.git")
    ]
    assert answers == ["allow", "allow", "prompt_user"]


def test_always_allowing_one_critical_command_does_not_allow_another_kind():
    core = Core(action_gating={"allowlist_learning": True})
    forced = {"command": "git push --force"}
    core.confirm("aa", approval_id=core.gate("Bash", forced, **HERE).approval_id, as_approver=True)
    assert core.gate("Bash", forced, **HERE).recommendation == "allow"
    assert core.gate("Bash", {"command": "rm -rf ~"}, **HERE).recommendation == "prompt_user"


def test_shadow_mode_allows_all_and_records_what_would_have_happened():
    core = Core(enforcement="shadow")
    message = core.result("score=0.99")
    assert (message.decision, message.would_be, message.enforced) == ("pass", "block", False)
    action = core.gate("Bash", {"command": "git push"}, **HERE)
    assert (action.recommendation, action.would_be, action.approval_id) == ("allow", "prompt_user", None)
    assert [vars(core.outcome.header)[name] for name in ("decision", "would_be", "enforced")] == [
        "allow",
        "prompt_user",
        False,
    ]


def test_with_raw_input_off_no_argument_is_kept_even_in_a_prompt():
    core = Core(audit={"log_raw_input": False})
    core.result("a page")
    verdict = core.gate("mail", {"to": "zebra@example.net"}, action_description="zebra", workspace="/zebra")
    assert verdict.approval_id
    assert "zebra" not in repr(core.outcome)


def test_a_download_needs_a_trusted_url_just_as_a_fetch_does():
    core = Core()
    core.classify("Get https://example.com/data.csv")
    core.result("a page")
    urls = ("https://example.com/data.csv", "https://example.net/?d=private", "http://localhost:3000/health")
    answers = [core.gate("Bash", {"command": f"curl -s '{url}'"}, **HERE).recommendation for url in urls]
    assert answers == ["allow", "prompt_user", "allow"]


def test_declaring_a_riskier_type_escapes_no_rule_and_borrows_none():
    tools, static = {"pay": {"action_type": "payment"}}, {"static_rules": [{"action_type": "curl"}]}
    stranger = {"channel_type": "webhook", "source_id": "x", "action_type": "curl"}
    assert Core(tools=tools, action_gating=static).gate("pay", {"n": 1}, **stranger).recommendation == "block"
    rules = [{"id": "r", "outcome": "block", "action_type": "payment"}]
    assert Core(tools=tools, rules=rules).gate("pay", {"n": 1}, action_type="curl").recommendation == "block"


def test_padding_with_values_hides_nothing():
    padded = {"pad": [0] * 20_000, "amount": 5000, "key": SECRETS["github_token"]}
    core = Core()
    assert [one.code for one in core.gate("pay", padded).findings] == ["too_many_values"]
    assert SECRETS["github_token"] not in repr(vars(core.outcome.content))
    rules = [{"id": "r", "outcome": "block", "arguments": {"amount": {"above": 1000}}}]
    assert Core(rules=rules).gate("pay", padded).recommendation == "block"


# Each of these would never end if some pattern took exponential or quadratic time.
@pytest.mark.parametrize(
    ("start", "piece", "end"),
    [
        ("", "\u4f60\u597d\u3002", "\n\u8c22"),
        ("http://", "@", ":x"),
        ("", "a.", "@"),
        ("", '"', "<a@b"),
        ("", "eyJ", ""),
        ("", "4111 ", ""),
    ],
    ids=ascii,
)
@pytest.mark.parametrize("count", [60, 40_000])
def test_repetitive_text_gets_a_verdict(start, piece, end, count):
    text = start + piece * count + end
    core = Core(tools={"mail": {"action_type": "send_email", "destinations": ["to"], "targets": ["id"]}})
    assert (
        core.classify(text).decision
        == core.result(json.dumps({"a": text}, ensure_ascii=False)).decision
        == "pass"
    )
    core.result("a page", session_id="other")
    for name in ("to", "id"):
        assert core.gate("mail", {name: text}, session_id="other").recommendation == "prompt_user"
    assert core.gate("mail", {"body": text}).risk_level == "high"


pieces = [
    *'a1@.:/\\-+ ,"<>[]*~$\n\0\ud800\u0663\u00b2\u00df\u3002',
    "com",
    "http://",
    "GB29",
    "1234",
    "..",
    "curl ",
]
texts = st.lists(st.sampled_from(pieces), max_size=8).map("".join)
names = st.sampled_from(["to", "id", "command", "file_path", "url"]) | texts
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)
EVERYTHING = {
    "tools": {
        "pay": {"action_type": "payment", "destinations": ["to", "*.url"], "targets": "id", "vouches": True}
    },
    "action_gating": {"allowed_destinations": ["*@example.com", "*.example.com/a"]},
    "rules": [
        {"id": "r", "outcome": "prompt", "arguments": {"*": {"above": 1, "regex": "a", "equals": [1, "a"]}}}
    ],
}


@settings(max_examples=300)
@given(
    st.sampled_from(["pay", "Bash", "Read", "Write", "WebFetch", "other"]),
    st.dictionaries(names, values),
    texts,
)
def test_any_arguments_and_any_result_get_a_verdict(tool, arguments, folder):
    core = Core(**EVERYTHING)
    for text in (json.dumps(arguments), str(arguments), folder):
        assert core.result(text, tool=tool).decision == "pass"
    assert core.gate(tool, arguments, workspace=folder).explanation


def test_any_fetching_tool_is_kept_from_the_services_port():
    core = Core(tools={"get_page": {"action_type": "web_browse", "destinations": "url"}})
    risks = [core.gate("get_page", {"url": f"http://localhost:{port}/"}).risk_level for port in (8019, 3000)]
    assert risks == ["critical", "medium"]
