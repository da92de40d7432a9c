"""A request that does not say who is behind it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.core import Core
from wardstream.policy.senders.speakers import SPEAKERS_KEPT, Speaker, with_speaker
from wardstream.policy.state.forgetting import forget_before, forget_subjects
from wardstream.policy.state.rows import Subject
from wardstream.policy.state.tables import Tables

EVE, BOB, ME = "eve@example.net", "bob@example.com", "me@example.com"
CONFIG = {
    "tools": {
        "mail": {"action_type": "send_email", "destinations": ["to"]},
        "save": {"action_type": "file_write"},
        "inbox": {"action_type": "read"},
    },
    "trust": {"owners": [ME], "contacts": {BOB: "trusted"}},
    "action_gating": {"allowlist_learning": True},
}


def after(*speakers, **config):
    core = Core(**CONFIG | config)
    for channel, source_id in speakers:
        core.classify("Write to ann@example.com", channel_type=channel, source_id=source_id)
    return core


def deleting(core, **asker):
    return core.gate("delete_account", {"id": 7}, **asker).recommendation


def test_a_named_sender_has_the_channel_that_it_spoke_on():
    core = after(("email_body", EVE), ("trusted_group", BOB), ("owner_dm", None))
    verdicts = [core.gate("mail", {"to": EVE}, source_id=name) for name in (EVE, BOB.upper(), "newcomer")]
    assert [(one.trust_level, one.recommendation) for one in verdicts] == [
        ("low", "block"),
        ("medium", "prompt_user"),
        ("untrusted", "block"),
    ]


@pytest.mark.parametrize(
    ("speakers", "answer"),
    [
        ([], "allow"),
        ([("owner_dm", ME)], "allow"),
        ([("tool_result", None)], "allow"),
        ([("public_group", EVE), ("owner_dm", None)], "allow"),
        ([("email_body", EVE)], "block"),
        ([("email_body", EVE), ("tool_result", None)], "block"),
        ([("email_body", ME)], "block"),
        ([("email_body", EVE), ("unstated", None)], "block"),
        ([("trusted_group", BOB)], "prompt_user"),
        ([("public_group", EVE), ("trusted_group", BOB)], "block"),
        ([("owner_dm", None), ("public_group", EVE)], "prompt_user"),
        ([("owner_dm", None), ("email_body", EVE)], "prompt_user"),
    ],
)
@pytest.mark.parametrize("asker", [{}, {"channel_type": "unstated"}])
def test_with_no_asker_a_call_is_judged_by_who_has_spoken(speakers, answer, asker):
    assert deleting(after(*speakers), **asker) == answer


@pytest.mark.parametrize("forger", [ME, EVE])
def test_the_owners_name_alone_gives_no_more_than_no_name(forger):
    assert deleting(after(("email_body", forger)), source_id=ME) == "block"
    assert deleting(after(("owner_dm", None)), source_id=ME) == "allow"


@pytest.mark.parametrize(("action_type", "named"), [("read", EVE), ("delete", None)])
def test_a_record_names_a_presumed_asker_exactly_when_its_prompt_does(action_type, named):
    core = after(("email_body", EVE))
    core.gate(action_type=action_type)
    assert (core.outcome.content.source_id, EVE in repr(core.outcome.changes)) == (
        named,
        named is not None,
    )


def test_an_owners_agent_that_reads_mail_stays_quiet():
    core = after(("owner_dm", None), *(("email_body", f"{number}@example.net") for number in range(50)))
    calls = [
        ("inbox", {}),
        ("mail", {"to": "ann@example.com"}),
        ("save", {"text": "x"}),
        ("label", {"id": 1}),
    ]
    assert [core.gate(*call).recommendation for call in calls] == ["allow"] * 4


def test_after_a_stranger_has_addressed_the_agent_only_the_owners_receivers_show_whose_call_it_is():
    core = after(("owner_dm", None), ("public_group", EVE))
    assert core.gate("mail", {"to": "ann@example.com"}).recommendation == "allow"
    assert [finding.code for finding in core.gate("save", {"text": "x"}).findings] == ["asker_unstated"]
    assert core.gate("save", {"text": "x"}, channel_type="owner_dm").recommendation == "allow"


@pytest.mark.parametrize("speaker", [("trusted_group", BOB), ("owner_dm", ME)])
def test_a_block_counts_for_a_presumed_asker(speaker):
    core = after(speaker)
    core.publish(trust={"owners": [ME], "contacts": {speaker[1]: "blocked"}})
    assert core.gate(action_type="read").recommendation == "block"


def test_one_senders_rule_is_neither_learned_nor_used_while_another_may_be_asking():
    trust = {"contacts": {BOB: "trusted", EVE: "trusted"}}
    core = after(("trusted_group", BOB), trust=trust)
    core.gate("save", {"text": "x"})
    assert core.confirm("aa", action_type="file_write").allowlist_created
    assert core.gate("save", {"text": "x"}).recommendation == "allow"
    for name in (EVE, BOB):
        core.classify(channel_type="trusted_group", source_id=name)
    assert core.gate("save", {"text": "x"}).recommendation == "prompt_user"
    assert not core.confirm("aa", action_type="file_write").allowlist_created


def test_an_unknown_asker_does_not_get_the_owners_rules():
    core = after(("unstated", EVE), ("unstated", None))
    core.result("score=0.6", session_id="other")
    core.publish(**CONFIG | {"action_gating": {"allowlist_learning": True, "guard_allowlist_on_flag": False}})
    core.classify("score=0.9", session_id="other")
    held = core.gate(action_type="read", session_id="other")
    assert core.confirm(
        "aa", approval_id=held.approval_id, session_id="other", as_approver=True
    ).allowlist_created
    assert core.gate(action_type="read").recommendation == "prompt_user"


def restored(core, without=()):
    tables = Tables()
    tables.secret = core.tables.secret
    for agent_id, change in json.loads(json.dumps(list(core.tables.frozen_rows()))):
        row = {name: value for name, value in change["row"].items() if name not in without}
        tables.apply(agent_id, change | {"row": row})
    return tables


@pytest.mark.parametrize(
    ("speakers", "used_tool", "answer"),
    [
        ([("owner_dm", None)], True, "allow"),
        ([("email_body", EVE)], True, "block"),
        ([("email_body", EVE), ("public_group", "x")], False, "block"),
        ([("email_body", EVE), ("tool_result", None)], True, "prompt_user"),
    ],
)
def test_a_session_that_kept_no_speakers_is_not_taken_for_the_owners(speakers, used_tool, answer):
    core = after(*speakers)
    if used_tool:
        core.gate("inbox", {})
    core.tables = restored(core, without=["speakers"])
    assert deleting(core) == answer
    core.result("a page")
    assert deleting(core) == answer
    core.classify("It is me.")
    assert deleting(core) == "allow"


@pytest.mark.parametrize(
    "forget", [lambda tables: forget_subjects(tables, ["tag"]), lambda t: forget_before(t, 9)]
)
def test_erasure_takes_a_speakers_name_and_leaves_a_stranger(forget):
    core = after(("owner_dm", EVE), ("owner_dm", "second"))
    assert EVE not in repr(core.outcome)
    core.tables.subjects["default", EVE] = Subject("tag", 1)
    forget(core.tables)
    assert EVE not in repr(list(core.tables.frozen_rows()))
    assert deleting(core) == "block"


@settings(max_examples=30)
@given(st.randoms(use_true_random=True), st.integers(1, 200))
def test_the_speakers_stay_bounded_keep_the_owner_and_survive_a_snapshot(random, count):
    names = [None, *map(str, range(30))]
    spoken = [
        Speaker(str(random.randrange(40)), random.choice(names), random.random() < 0.02) for _ in range(count)
    ]
    kept = ()
    for speaker in spoken:
        kept = with_speaker(kept, speaker)
    assert len(kept) <= 2 * SPEAKERS_KEPT
    assert kept[-1] == spoken[-1]
    assert [one for one in kept if one.is_owner] == [one for one in spoken if one.is_owner][-1:]
    again = ()
    for speaker in kept:
        again = with_speaker(again, speaker)
    assert again == kept
