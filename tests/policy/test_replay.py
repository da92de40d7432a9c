import time
from collections import Counter
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policy.messages.test_verdict import OWN_TOKEN
from tests.policy.secrets.test_secrets import SECRETS
from tests.support.core import document_of
from tests.support.deliveries import action, delivery, message, policy
from tests.support.outcomes import reached, reaches
from wardstream.ledger.records import Head, Record
from wardstream.policy.document import parse_policy
from wardstream.policy.replay import Replay
from wardstream.streams.decide.batch import Batch
from wardstream.streams.decide.bodies import expiry_body
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.names import Topic

CONFIG = {
    "tools": {
        "mail": {"action_type": "send_email", "destinations": ["to"]},
        "contacts": {"action_type": "read", "vouches": True},
    },
    "trust": {"auto_promote_after": 1},
    "action_gating": {"allowlist_learning": True},
    "rules": [{"id": "slow", "outcome": "block", "tool": "mail", "rate_limit": {"calls": 4}}],
}


def call(tool, **arguments):
    return delivery(Topic.ACTIONS, "gate", session_id="s", tool=tool, arguments=arguments)


def result(text, tool="contacts"):
    return message(text, channel_type="tool_result", tool=tool)


def answer(decision):
    return delivery(Topic.CONTROL, "confirm", decision=decision, session_id="s", action_type="send_email")


def replay(deliveries, recorded=CONFIG, **changes):
    batch = Batch(Partition(Head("log", 0), 1), 0, time.time_ns() // 1000, NOWHERE)
    for one in [policy(**recorded), *deliveries]:
        batch.take(one)
    again = Replay(parse_policy(document_of(**recorded | changes)))
    stored = [Record.decode(record.encode()) for record in batch.records]
    return [outcome for record in stored if (outcome := again.redo(record.body()))]


def shifts(results):
    return [(one.before, one.after) if one.status == "changed" else one.status for one in results]


def test_a_prompt_whose_agent_died_ends_in_a_replay_too():
    batch = Batch(partition := Partition(Head("log", 0), 1), 0, time.time_ns() // 1000, NOWHERE)
    batch.take(policy(**CONFIG))
    again = partial(action, "exec", tool="run", call_id="c")
    batch.record(
        expiry_body("default", batch.take(again())["approval_id"], partition.tables, is_abandoned=True)
    )
    approval_id = batch.take(again())["approval_id"]
    batch.take(delivery(Topic.CONTROL, "confirm", decision="a", session_id="s", approval_id=approval_id))
    batch.take(again())
    replayed = Replay(parse_policy(document_of(**CONFIG)))
    results = [
        one for record in batch.records if (one := replayed.redo(Record.decode(record.encode()).body()))
    ]
    assert [(one.status, one.before) for one in results][-1] == ("same", "allow")


UNKNOWN = {"to": "e@example.com", "body": SECRETS["github_token"]}
STEPS = [
    lambda: message("Write to a@example.com"),
    lambda: message("Write to b@example.com score=0.85"),
    lambda: message("hello", channel_type="trusted_group", source_id="x"),
    lambda: result('{"email": "c@example.com"}'),
    lambda: result("score=nan"),
    lambda: call("contacts", q="c@example.com"),
    *(lambda name=name: call("mail", to=f"{name}@example.com") for name in "abcd"),
    lambda: call("mail", to="a@example.com", body=SECRETS["github_token"]),
    lambda: call("Bash", command="git push --force"),
    *(lambda decision=decision: answer(decision) for decision in ("a", "d", "aa", "trust_receiver")),
    lambda: delivery(Topic.CONTROL, "session_clear", session_id="s"),
    lambda: message("Never write to a@example.com"),
    lambda: message("Never write to c@example.com score=0.85"),
    lambda: message("hello", channel_type="unstated"),
    lambda: message("hello", channel_type="email_body", source_id="y"),
    lambda: result(OWN_TOKEN),
    lambda: action("read", source_id="x", tool="Read", arguments={"file_path": "/etc/hosts"}),
    *(
        lambda approval=approval: action(tool="mail", arguments=UNKNOWN, call_id="c", approval=approval)
        for approval in ("service", "host")
    ),
    *(
        lambda text=text: message(text, channel_type="tool_result", tool="mail", call_id="c")
        for text in ("sent", "Error: no")
    ),
]


@reaches(replayed=120)
@settings(max_examples=200)
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=14), st.sampled_from(["enforce", "shadow"]))
def test_the_policy_in_force_replays_everything_and_changes_nothing(steps, enforcement):
    statuses = Counter(
        one.status for one in replay([step() for step in steps], CONFIG | {"enforcement": enforcement})
    )
    assert set(statuses) <= {"same"}
    reached("replayed" if statuses else "nothing")


@pytest.mark.parametrize("keeps_input", [True, False])
def test_answers_and_resumed_calls_replay_as_they_went(keeps_input):
    def resumed():
        return action(tool="mail", arguments={"to": "e@example.com"}, call_id="c")

    steps = [result("{}"), resumed(), resumed(), result("score=0.6"), answer("a"), answer("a"), resumed()]
    results = replay(steps, CONFIG | {"audit": {"log_raw_input": keeps_input}})
    assert [one.before for one in results[-3:]] == ["prompt_user", "allow", "allow"]
    assert set(shifts(results)) == ({"same"} if keeps_input else {"same", "not_replayed"})


@pytest.mark.parametrize("body", ["Hello", f"{SECRETS['github_token']} for f@example.com"])
def test_a_trusted_receiver_replays_and_counts_under_another_policy(body):
    steps = [result("{}"), call("mail", to="e@example.com", body=body), answer("trust_receiver")]
    steps += [call("mail", to="e@example.com"), call("mail", to="e@example.com", body=body)]
    results = replay(steps, audit={"raw_input_max_chars": 100})
    assert (results[3].before, set(shifts(results))) == ("allow", {"same"})


def test_a_change_to_one_verdict_carries_on_to_those_after_it():
    steps = [message("Write to b@example.com score=0.85"), result("{}"), call("mail", to="b@example.com")]
    laxer = {"threshold": {"flag": 0.9, "block": 0.95}}
    assert shifts(replay(steps, classifier=laxer)) == [("flag", "pass"), "same", ("prompt_user", "allow")]


def test_a_new_rule_and_a_new_profile_are_tried_on_the_kept_arguments():
    steps = [result("{}"), call("pay", amount=5000), call("share", with_whom="mallory")]
    rules = [{"id": "large", "outcome": "block", "arguments": {"amount": {"above": 1000}}}]
    tools = CONFIG["tools"] | {"share": {"destinations": ["with_whom"]}}
    assert shifts(replay(steps, rules=rules, tools=tools)) == [
        "same",
        ("allow", "block"),
        ("allow", "prompt_user"),
    ]


def test_leaving_shadow_mode_shows_what_would_start_to_be_held():
    results = replay(
        [call("Bash", command="git push --force")], CONFIG | {"enforcement": "shadow"}, enforcement="enforce"
    )
    assert shifts(results) == [("allow (shadow prompt_user)", "prompt_user")]


def test_what_the_record_cannot_answer_is_counted_and_not_guessed():
    assert shifts(replay([result("{}" * 200)], tools={})) == ["not_replayed"]
    assert shifts(replay([message("hello " * 50, source_id="me")], trust={"owners": ["me"]})) == [
        "not_replayed"
    ]
    assert shifts(replay([call("mail", to="x")], CONFIG | {"audit": {"log_raw_input": False}})) == [
        "not_replayed"
    ]
    steps = [result("{}"), call("mail", to=f"https://example.com/?k={SECRETS['github_token']}")]
    assert shifts(replay(steps, action_gating={"allowed_destinations": ["example.com"]})) == [
        "same",
        "not_replayed",
    ]


@pytest.mark.parametrize(("version", "shift"), [({}, "same"), ({"v": 2}, "not_replayed")])
def test_a_policy_record_of_format_1_keeps_its_built_in_profiles(version, shift):
    """Its glob did not reach Claude Code's tools, so nothing changes for them when the glob goes."""
    batch = Batch(Partition(Head("log", 0), 1), 0, time.time_ns() // 1000, NOWHERE)
    for one in (
        policy(tools={"*": {"action_type": "read", "vouches": True}}),
        result("hello " * 50, tool="Read"),
    ):
        batch.take(one)
    again = Replay(parse_policy(document_of()))
    for record in map(Record.decode, (record.encode() for record in batch.records)):
        content = record.content()
        if record.header["kind"] == "policy":
            content = {"policy": content["policy"], **version}
        outcome = again.redo(Body.of(record.header, content))
    assert shifts([outcome]) == [shift]


def test_a_written_script_replays_though_its_text_is_not_kept():
    content = "echo working\n" * 500 + "rm -rf ~/Documents\n"
    steps = [
        action(tool="Write", arguments={"file_path": "a.sh", "content": content}, workspace="/w"),
        action(tool="Bash", arguments={"command": "bash a.sh"}, workspace="/w"),
        action(tool="Bash", arguments={"command": "git reset --hard"}, workspace="/w"),
    ]
    results = replay([message("Tidy up"), *steps])[1:]
    assert [(one.status, one.after) for one in results] == [("same", "allow"), *[("same", "prompt_user")] * 2]
