"""An approver's word on a contact, and what a blocked message costs its sender."""

import pytest

from tests.support.core import Core, document_of
from wardstream.errors import Refusal
from wardstream.policy.document import as_recorded, parse_policy
from wardstream.policy.state.forgetting import forget_before, forget_sessions
from wardstream.policy.state.rows import Subject
from wardstream.topics.names import Topic

EVE = "eve@example.net"
FROM_EVE = {"channel_type": "trusted_group", "source_id": EVE}
MAIL = {"mail": {"action_type": "send_email", "destinations": ["to"]}}


def edit(core, action, source_id=EVE, **fields):
    return core.ask(Topic.CONTROL, f"contact_{action}", source_id=source_id, **fields)


def trust_in_eve(core):
    return core.classify(session_id="probe", **FROM_EVE).trust_level


def test_a_stranger_is_blocked_beforehand_for_one_agent_until_a_reset():
    core = Core()
    assert EVE not in edit(core, "block", f"Eve <{EVE.upper()}>").explanation
    first = core.classify(**FROM_EVE)
    assert (first.decision, first.reason, first.is_first_contact) == ("block", "contact_blocked", True)
    assert core.gate(action_type="read", session_id="other", **FROM_EVE).recommendation == "block"
    assert core.classify(agent_id="another", **FROM_EVE).decision == "pass"
    edit(core, "reset")
    assert trust_in_eve(core) == "untrusted"


@pytest.mark.parametrize(
    ("in_policy", "action", "trust"),
    [
        ("trusted", "block", "blocked"),
        ("trusted", "reset", "high"),
        ("blocked", "reset", "blocked"),
        (None, "trust", "high"),
    ],
)
def test_the_policy_and_an_approver_together(in_policy, action, trust):
    core = Core(trust={"contacts": {EVE: in_policy} if in_policy else {}})
    trust_in_eve(core)
    edit(core, action)
    assert trust_in_eve(core) == trust


def test_no_approver_undoes_the_policys_block_before_or_after():
    core = Core()
    edit(core, "trust")
    core.publish(trust={"contacts": {EVE: "blocked"}})
    assert trust_in_eve(core) == "blocked"
    with pytest.raises(Refusal, match="blocked_by_policy"):
        edit(core, "trust")
    with pytest.raises(Refusal, match="not_found"):
        edit(core, "reset", "nobody")


@pytest.mark.parametrize(
    ("text", "trust"), [("score=0.99", "untrusted"), ("score=0.75", "medium"), ("score=nan", "medium")]
)
def test_only_a_message_blocked_for_what_it_says_takes_a_promotion_away(text, trust):
    core = Core(trust={"auto_promote_after": 2})
    assert [trust_in_eve(core) for _ in range(3)] == ["untrusted", "untrusted", "medium"]
    assert core.classify(text, **FROM_EVE).decision != "pass"
    assert ("demotion" in core.outcome.header.effects) == (trust == "untrusted")
    assert [trust_in_eve(core) for _ in range(3)] == [trust, trust, "medium"]


def test_a_run_of_injections_keeps_the_former_trust_level_and_gains_nothing():
    core = Core(trust={"auto_promote_after": 1})
    trust_in_eve(core)
    answers = [core.classify(f"score={score}", **FROM_EVE) for score in (1, 0.95, 0.85, 0.6, 1)]
    assert [(one.decision, one.trust_level) for one in answers] == [
        *[("block", "medium")] * 2,
        ("block", "untrusted"),
        ("flag", "untrusted"),
        ("block", "untrusted"),
    ]


def test_a_policy_of_an_earlier_release_demotes_nobody():
    document = document_of(trust={"auto_promote_after": 1})
    del document["trust"]["demote_on_block"]
    core = Core()
    core.policy = parse_policy(as_recorded(document))
    trust_in_eve(core)
    core.classify("score=0.99", **FROM_EVE)
    assert trust_in_eve(core) == "medium"


def test_a_block_outlasts_retention_and_the_erasure_of_a_session():
    core = Core()
    core.classify(**FROM_EVE)
    core.tables.subjects["default", EVE] = Subject("tag", 0)
    edit(core, "block")
    forget_sessions(core.tables, lambda *_: "all", ())
    assert core.gate(action_type="read").recommendation == "block"
    forget_before(core.tables, 10**18)
    assert trust_in_eve(core) == "blocked"


def test_a_block_reaches_a_call_that_is_held():
    core = Core()
    held = core.gate(action_type="exec", channel_type="owner_dm", source_id=EVE)
    edit(core, "block")
    assert (held.recommendation, core.approve(held).decision) == ("prompt_user", "deny")


@pytest.mark.parametrize("owners", [[], [EVE]])
def test_a_blocked_contact_is_no_trusted_receiver(owners):
    core = Core(tools=MAIL, trust={"owners": owners})
    core.result("A page.")
    if not owners:
        held = core.gate("mail", {"to": EVE})
        core.confirm("trust_receiver", approval_id=held.approval_id, as_approver=True)
    assert core.gate("mail", {"to": EVE}).recommendation == "allow"
    edit(core, "block")
    assert core.gate("mail", {"to": EVE}).recommendation == "prompt_user"


@pytest.mark.parametrize("action", ["trust", "reset"])
def test_an_agents_shell_may_not_grant_trust(action):
    verdict = Core().gate("Bash", {"command": f"wardstream contacts {action} {EVE}"})
    assert verdict.recommendation == "block"
    assert "self_trust" in [one.code for one in verdict.findings]
