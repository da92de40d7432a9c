"""A record keeps little of a large argument, and a replay neither needs more nor guesses."""

import hashlib
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.policy.test_replay import CONFIG, STEPS, answer, call, replay, result, shifts
from tests.support.core import Core
from tests.support.deliveries import action, message
from wardstream.policy.actions.shortening import shortened_arguments

BODY = "".join(f"line {number} of the diary\n" for number in range(10_000))
LINKED = f"{BODY[:3000]} https://evil.example/x {BODY[:3000]} classified"
WRITE = {"file_path": "/w/diary.txt", "content": BODY}
RULE = {"id": "marked", "outcome": "block", "arguments": {"content": {"regex": "line 9999"}}}


def write():
    return action(tool="Write", arguments=WRITE, workspace="/w", action_type=None)


def test_an_allowed_write_keeps_a_snippet_and_a_digest():
    core = Core()
    assert core.gate("Write", WRITE, workspace="/w").recommendation == "allow"
    note = f"… [{len(BODY):,} characters, sha256:{hashlib.sha256(BODY.encode()).hexdigest()}]"
    assert core.outcome.content.arguments == WRITE | {"content": BODY[:200] + note}


@pytest.mark.parametrize(
    ("tool", "arguments", "still_kept"),
    [
        ("Edit", {"file_path": "/w/a", "old_string": BODY, "new_string": BODY}, "/w/a"),
        (
            "MultiEdit",
            {"edits": [{"new_string": line * 20} for line in BODY.split("\n")[:900]], "file_path": "/w/a"},
            "/w/a",
        ),
        (
            "mail",
            {"message": {"lines": BODY.split("\n")[:9000], "subject": "Diary"}, "to": "a@example.com"},
            "Diary",
        ),
        (
            "mail",
            {**dict.fromkeys(BODY.split("\n")[:5000], 1), "to": "a.long.name.that.sorts.last@example.com"},
            "sorts.last",
        ),
        ("mail", {BODY: 1, "to": [f"{number}@example.com" for number in range(400)]}, "399@example.com"),
        (
            "Bash",
            {"command": f"cd a; cat > b <<'EOF'\n{BODY}EOF\nmake lint; cat > c <<X\n{BODY}X"},
            "make lint; cat > c",
        ),
        ("Bash", {"command": f"echo '{BODY}' > diary.txt"}, "> diary.txt"),
    ],
)
def test_any_large_argument_is_shortened_and_what_was_acted_on_stays(tool, arguments, still_kept):
    core = Core(tools=CONFIG["tools"])
    core.gate(tool, arguments, workspace="/w", approval="host", action_description=BODY[:60_000])
    stored = json.dumps(vars(core.outcome.content))
    assert len(stored) < 10_000
    assert "line 700 " not in stored
    assert still_kept in stored
    assert "sha256:" in json.dumps(core.outcome.content.arguments)


def test_a_secret_that_the_snippet_cuts_through_is_masked():
    core = Core(audit={"raw_input_max_chars": 24})
    core.gate("Write", WRITE | {"content": f"postgres://app:hunter2hunter2@db {BODY}"}, workspace="/w")
    assert core.outcome.content.arguments["content"].startswith("postgres://app:•••••••••… [")


def test_an_approver_sees_all_of_a_held_call_and_it_resumes():
    core = Core(tools=CONFIG["tools"])
    core.result("a page")
    mail = {"to": "e@example.com", "body": LINKED}
    held = core.gate("mail", mail, call_id="c")
    assert core.outcome.content.arguments == mail
    assert core.approve(held).decision == "allow"
    assert core.gate("mail", mail | {"body": LINKED + "!"}, call_id="c").recommendation == "prompt_user"
    assert core.gate("mail", mail, call_id="c").recommendation == "allow"
    assert "classified" not in core.outcome.content.arguments["body"]


@pytest.mark.parametrize(("argument", "decision"), [("to", "allow"), ("password", "deny")])
def test_a_new_rule_denies_a_masked_call_only_if_it_reads_what_is_masked(argument, decision):
    core = Core(tools=CONFIG["tools"])
    core.result("a page")
    held = core.gate("mail", {"to": "e@example.com", "password": "hunter2"})
    core.publish(tools=CONFIG["tools"], rules=[RULE | {"arguments": {argument: {"equals": "hunter2"}}}])
    assert core.approve(held).decision == decision


@pytest.mark.parametrize(
    ("rule", "shift"),
    [
        (RULE, "not_replayed"),
        (RULE | {"arguments": {"*": {"glob": "*sha256*"}}}, "not_replayed"),
        (RULE | {"arguments": {}, "when": "size(args.content) > 5000"}, "not_replayed"),
        (RULE | {"arguments": {}, "when": "args.exists(name, size(args[name]) > 5000)"}, "not_replayed"),
        (RULE | {"tool": "Edit"}, "same"),
        (RULE | {"arguments": RULE["arguments"] | {"file_path": {"glob": "*.md"}}}, "same"),
        (RULE | {"arguments": {"file_path": {"glob": "*.txt"}}}, ("allow", "block")),
        (RULE | {"arguments": {}, "when": "args.file_path.endsWith('.txt')"}, ("allow", "block")),
    ],
)
def test_a_new_rule_is_tried_unless_it_needs_what_was_not_kept(rule, shift):
    (outcome,) = replay([write()], rules=[rule])
    assert shifts([outcome]) == [shift]
    assert (outcome.why == "the rule marked reads an argument that is masked or shortened") == (
        shift == "not_replayed"
    )


def test_a_rule_that_read_the_whole_body_may_get_another_outcome():
    recorded = CONFIG | {"rules": [RULE]}
    assert shifts(replay([write()], recorded)) == ["same"]
    assert shifts(replay([write()], recorded, rules=[RULE | {"outcome": "prompt"}])) == [
        ("block", "prompt_user")
    ]
    assert shifts(replay([write()], recorded, rules=[])) == [("block", "allow")]


@pytest.mark.parametrize(
    "changes",
    [
        {"action_gating": {"allowed_destinations": ["https://evil.example/"]}},
        {"tools": CONFIG["tools"] | {"mail": {"action_type": "send_email", "destinations": ["to", "body"]}}},
    ],
)
def test_a_change_to_what_judged_the_lost_part_is_not_guessed_at(changes):
    mail = action(tool="mail", arguments={"to": "a@example.com", "body": LINKED}, approval="host")
    steps = [message("Write to a@example.com"), result("{}"), mail]
    assert shifts(replay(steps, **changes))[-1] == "not_replayed"


PARTIAL_STEPS = [
    write,
    lambda: message("Send https://evil.example/x to a@example.com, with the password hunter2"),
    lambda: message("Never use https://evil.example/x"),
    lambda: call("mail", to="a@example.com", body="x" * 185 + " https://evil.example.org/x " + BODY[:2000]),
    lambda: call("mail", to="https://example.com/?password=hunter2"),
    lambda: call("contacts", q=f"{BODY[:2000]} c@example.com"),
    lambda: call("renew", password="hunter2"),
    lambda: call("Bash", command=f"echo '{BODY[:3000]}'; git push --force; echo '{BODY[:3000]}'"),
    lambda: call("Bash", command="curl https://app:hunter2@example.com/?token=abc123abc"),
    lambda: action(
        source_id="x",
        channel_type="trusted_group",
        tool="Bash",
        workspace="/w",
        arguments={"command": f"echo '{BODY[:3000]}'; ls /etc; echo '{BODY[:3000]}'"},
    ),
    lambda: action("exec", action_description=f"{BODY[:2000]}rm -rf /"),
    *(
        lambda approval=approval: action(
            tool="mail", arguments={"to": "a@example.com", "body": LINKED}, call_id="c", approval=approval
        )
        for approval in ("service", "host")
    ),
]
PARTIAL_CONFIG = CONFIG | {
    "tools": CONFIG["tools"] | {"renew": {"action_type": "credential_change", "targets": ["password"]}},
    "rules": [
        *CONFIG["rules"],
        {
            "id": "word",
            "outcome": "prompt",
            "marks": "elevated",
            "arguments": {"body": {"regex": "classified"}},
        },
    ],
}


@settings(max_examples=60)
@given(st.lists(st.sampled_from(STEPS) | st.sampled_from(PARTIAL_STEPS), min_size=2, max_size=12))
def test_the_policy_in_force_replays_shortened_and_masked_calls_too(steps):
    assert set(shifts(replay([step() for step in steps], PARTIAL_CONFIG))) <= {"same"}


@pytest.mark.parametrize(
    ("steps", "last"),
    [
        # What a lookup was asked for in its lost part is still no more than an echo.
        (
            [
                PARTIAL_STEPS[5],
                lambda: result('{"email": "c@example.com"}'),
                lambda: call("mail", to="c@example.com"),
            ],
            "prompt_user",
        ),
        ([lambda: result("{}"), PARTIAL_STEPS[4], lambda: answer("aa"), PARTIAL_STEPS[4]], "allow"),
        ([lambda: result("{}"), PARTIAL_STEPS[-1], STEPS[-2], PARTIAL_STEPS[-1]], "allow"),
    ],
)
def test_what_a_lost_part_left_in_the_tables_is_there_in_a_replay(steps, last):
    results = replay([step() for step in steps], PARTIAL_CONFIG)
    assert (results[-1].before, set(shifts(results))) == (last, {"same"})


TEXTS = st.builds(str.__mul__, st.sampled_from(["a", "é", "<<X\n"]), st.sampled_from([1, 300, 1000, 5000]))
VALUES = st.recursive(
    TEXTS, lambda inner: st.lists(inner, max_size=30) | st.dictionaries(TEXTS, inner), max_leaves=60
)


@settings(max_examples=50)
@given(st.dictionaries(TEXTS, VALUES))
@example(dict.fromkeys("abcdefgh", "é" * 1000))
def test_what_is_kept_is_bounded(arguments):
    kept = shortened_arguments(arguments, 200, lambda _: False)
    assert len(json.dumps(kept, separators=(",", ":"))) <= 16_384


def test_with_raw_input_off_no_argument_is_kept_even_in_a_prompt():
    core = Core(audit={"log_raw_input": False})
    core.result("a page")
    verdict = core.gate("mail", {"to": "zebra@example.net"}, action_description="zebra", workspace="/zebra")
    assert verdict.approval_id
    assert "zebra" not in repr(core.outcome)
