from tests.support.core import Core

HERE = {"workspace": "/home/user/project"}


def test_always_allowing_one_critical_command_does_not_allow_another_kind():
    core = Core(action_gating={"allowlist_learning": True})
    forced = {"command": "git push --force"}
    core.confirm("aa", approval_id=core.gate("Bash", forced, **HERE).approval_id, as_approver=True)
    assert core.gate("Bash", forced, **HERE).recommendation == "allow"
    assert core.gate("Bash", {"command": "rm -rf ~"}, **HERE).recommendation == "prompt_user"


def test_declaring_a_riskier_type_escapes_no_rule_and_borrows_none():
    tools, static = {"pay": {"action_type": "payment"}}, {"static_rules": [{"action_type": "curl"}]}
    stranger = {"channel_type": "webhook", "source_id": "x", "action_type": "curl"}
    assert Core(tools=tools, action_gating=static).gate("pay", {"n": 1}, **stranger).recommendation == "block"
    rules = [{"id": "r", "outcome": "block", "action_type": "payment"}]
    assert Core(tools=tools, rules=rules).gate("pay", {"n": 1}, action_type="curl").recommendation == "block"
