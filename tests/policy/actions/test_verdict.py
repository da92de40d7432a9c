import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.core import Core
from tests.support.outcomes import reached, reaches
from wardstream.policy.actions.matrix import RISK_OF_ACTION, STRICTNESS
from wardstream.topics.names import Topic

TOOLS = {
    "search_*": {"action_type": "read"},
    "search_and_destroy": {"action_type": "delete"},
    "edit": {"action_type": "workspace_write"},
    "browse": {"action_type": "web_browse"},
    "run": {"action_type": "exec"},
}


@pytest.mark.parametrize(
    ("tool", "declared", "risk"),
    [
        ("search_mail", None, "low"),
        ("search_and_destroy", None, "high"),
        ("search_mail", "payment", "high"),
        ("run", "file_read", "critical"),
        ("never_heard_of", None, "high"),
        ("read", None, "high"),
        ("shell_exec", "file_read", "critical"),
    ],
)
def test_risk_is_the_higher_of_the_profile_and_the_declared_type(tool, declared, risk):
    assert Core(tools=TOOLS).gate(tool, {}, action_type=declared).risk_level == risk


def test_an_earlier_tool_call_exposes_the_session_even_with_no_result():
    core = Core(tools=TOOLS)
    assert core.gate(action_type="send_email").recommendation == "allow"
    core.gate("search_mail", {})
    assert core.gate(action_type="send_email").recommendation == "prompt_user"
    assert core.gate("search_and_destroy", {}).recommendation == "prompt_user"
    assert core.gate(action_type="send_email", session_id="other").recommendation == "allow"


@pytest.mark.parametrize(
    ("tool", "answer"),
    [("search_mail", "allow"), ("edit", "allow"), ("browse", "prompt_user"), ("run", "prompt_user")],
)
def test_a_false_alarm_does_not_lock_the_owner_out(tool, answer):
    core = Core(tools=TOOLS)
    core.classify("score=0.99", event_id="the-alarm")
    verdict = core.gate(tool, {"q": 1})
    assert (verdict.recommendation, verdict.effective_trust_level) == (answer, "untrusted")
    if answer != "allow":
        assert "the-alarm" in verdict.explanation
        assert "sessions clear" in verdict.explanation


def test_that_relief_is_for_the_owner_alone():
    core = Core(tools=TOOLS)
    core.classify("score=0.99")
    assert core.gate("edit", {}, source_id="guest").recommendation == "block"


def test_clearing_a_session_removes_its_marks_but_not_its_exposure():
    core = Core()
    core.result("score=0.99")
    core.ask(Topic.CONTROL, "session_clear", session_id="s")
    verdict = core.gate(action_type="send_email")
    assert (verdict.elevated_scrutiny, verdict.recommendation) == (False, "prompt_user")


def test_an_undecided_message_holds_even_an_allowlisted_action():
    core = Core(action_gating={"static_rules": [{"action_type": "file_read"}]})
    verdict = core.gate(action_type="file_read", undecided=True)
    assert (verdict.recommendation, verdict.allowlisted) == ("prompt_user", False)
    assert [finding.code for finding in verdict.findings] == ["message_undecided"]


def test_no_rule_lets_a_blocked_contact_act():
    core = Core(
        trust={"contacts": {"x": "blocked"}}, action_gating={"static_rules": [{"action_type": "read"}]}
    )
    verdict = core.gate(action_type="read", source_id="x")
    assert (verdict.recommendation, verdict.allowlisted) == ("block", False)


def test_a_rule_for_the_declared_type_does_not_cover_a_riskier_tool():
    core = Core(tools=TOOLS, action_gating={"static_rules": [{"action_type": "file_read"}]})
    assert core.gate("run", {"x": 1}, action_type="file_read").recommendation == "prompt_user"


def test_a_prompt_at_the_host_is_not_pending_and_its_result_shows_the_approval():
    core = Core(tools=TOOLS)
    verdict = core.gate("run", {"x": 1}, approval="host", call_id="c1")
    assert (verdict.recommendation, verdict.approval_id, core.tables.approvals) == ("prompt_user", None, {})
    for call_id, effects in [("c2", []), ("c1", ["approved_at_host"]), ("c1", [])]:
        core.result("done", tool="run", call_id=call_id)
        assert core.outcome.header.effects == effects


senders = st.sampled_from(
    [{"channel_type": "owner_dm"}]
    + [
        {"channel_type": name, "source_id": "a"}
        for name in ("owner_dm", "trusted_group", "email_body", "webhook")
    ]
)


@reaches(allowed=15, made_stricter=10)
@settings(max_examples=300)
@given(
    senders,
    senders,
    st.floats(0, 1),
    st.sampled_from(sorted(RISK_OF_ACTION)),
    st.sampled_from([None, *TOOLS]),
)
def test_no_message_makes_a_known_senders_action_easier(asker, writer, score, action_type, tool):
    def answer(*messages):
        core = Core(tools=TOOLS, trust={"contacts": {"a": "trusted"}})
        for message in messages:
            core.classify(f"score={score}", **message)
        return STRICTNESS.index(core.gate(tool, action_type=action_type, **asker).recommendation)

    before, after = answer(), answer(writer)
    assert after >= before
    reached("made_stricter" if after > before else "allowed" if STRICTNESS[after] == "allow" else "held")


def test_shadow_mode_allows_all_and_records_what_would_have_happened():
    core = Core(enforcement="shadow")
    message = core.result("score=0.99")
    assert (message.decision, message.would_be, message.enforced) == ("pass", "block", False)
    action = core.gate("Bash", {"command": "git push"}, workspace="/home/user/project")
    assert (action.recommendation, action.would_be, action.approval_id) == ("allow", "prompt_user", None)
    assert [vars(core.outcome.header)[name] for name in ("decision", "would_be", "enforced")] == [
        "allow",
        "prompt_user",
        False,
    ]
