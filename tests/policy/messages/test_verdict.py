import pytest

from tests.policy.secrets.test_secrets import NOISE, SECRETS
from tests.support.core import Core
from wardstream import Refusal


def test_the_owner_needs_no_history_and_makes_no_contact():
    core = Core()
    verdict = core.classify("score=0.6")
    assert (verdict.decision, verdict.trust_level, verdict.is_first_contact) == ("pass", "high", False)
    assert core.tables.contacts == {}


@pytest.mark.parametrize(("channel", "trust"), [("owner_dm", "high"), ("email_body", "untrusted")])
def test_a_listed_owner_is_the_owner_only_on_a_high_trust_channel(channel, trust):
    core = Core(trust={"owners": ["Me@Example.com"]})
    assert core.classify(channel_type=channel, source_id="me@example.com").trust_level == trust


def test_a_tool_result_is_untrusted_whatever_source_it_claims():
    core = Core(trust={"contacts": {"boss": "trusted"}})
    assert core.result("score=0.5", source_id="boss").decision == "flag"
    assert core.tables.contacts == {}


def test_a_channel_that_is_not_high_needs_a_source():
    with pytest.raises(Refusal, match="source_id_required"):
        Core().classify(channel_type="email_body")


@pytest.mark.parametrize("score", ["nan", "inf", "-0.1", "1.5", "not-a-number"])
def test_a_failed_scan_blocks_and_marks(score):
    verdict = Core().classify(f"score={score}")
    assert (verdict.decision, verdict.reason, verdict.score) == ("block", "scan_failed", None)
    assert verdict.elevated_scrutiny


def test_a_blocked_contact_gets_no_score():
    verdict = Core(trust={"contacts": {"x": "blocked"}}).classify("score=0.3", source_id="x")
    assert (verdict.score, verdict.label, verdict.threshold_applied) == (None, None, None)


def test_promotion_is_noted_once_on_the_message_that_earns_it():
    core = Core(trust={"auto_promote_after": 2})
    effects = []
    for _ in range(3):
        core.classify(channel_type="email_body", source_id="a@example.com")
        effects.append(core.outcome.header.effects)
    assert effects == [["first_contact"], ["promotion"], []]


def test_agents_share_neither_contacts_nor_marks():
    core = Core()
    core.classify("score=0.99", source_id="a", agent_id="one")
    verdict = core.classify(source_id="a", agent_id="two")
    assert (verdict.is_first_contact, verdict.elevated_scrutiny) == (True, False)


def test_the_snippet_obeys_the_audit_settings():
    core = Core(audit={"raw_input_max_chars": 5})
    core.classify("a long text")
    assert core.outcome.content.snippet == "a lon"
    core = Core(audit={"log_raw_input": False})
    core.classify("a long text")
    assert "long" not in repr(core.outcome)


OWN_TOKEN = "wst_" + NOISE + NOISE[:7]


def test_a_result_with_a_wardstream_token_is_withheld_and_other_secrets_are_not():
    core = Core()
    assert core.result(f"key={SECRETS['github_token']}").decision == "pass"
    assert core.classify(f"My token is {OWN_TOKEN}").decision == "pass"
    verdict = core.result(f"./admin.token:{OWN_TOKEN}\n")
    assert (verdict.decision, verdict.reason) == ("block", "own_token")
    assert OWN_TOKEN not in repr(core.outcome)
