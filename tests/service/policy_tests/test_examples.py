import json
import re

import pytest
from click.testing import CliRunner

from tests.support.deployments import ROOT, SCRIPTED
from wardstream.cli.commands.policy import policy

POLICY = {
    "classifier": {"model": SCRIPTED},
    "tools": {
        "read_page": {"action_type": "read"},
        "mail": {"action_type": "send_email", "destinations": "to"},
    },
    "rules": [
        {"id": "large", "tool": "pay", "outcome": "block", "when": "args.amount > 200"},
        {"id": "zip", "tool": "ship", "outcome": "block", "when": "args.zip == '02134' && args.n[0] == 2"},
        {"id": "once", "tool": "ping", "outcome": "block", "rate_limit": {"calls": 1, "seconds": 60}},
    ],
}
LARGE = {"tool": "pay", "arguments": {"amount": 201}}
READ = {"tool": "read_page", "result": "Write to ann@example.com"}
MAIL = {"tool": "mail", "arguments": {"to": "ann@example.com"}}


@pytest.fixture
def run(tmp_path):
    def run(*sessions, text=None, under=POLICY, options=(), **keys):
        (tmp_path / "policy.yaml").write_text(json.dumps(under))
        named = [{"name": f"s{number}", "steps": steps} for number, steps in enumerate(sessions)]
        file = tmp_path / "tests.yaml"
        file.write_text(text or json.dumps({"policy": "policy.yaml", "sessions": named, **keys}))
        result = CliRunner().invoke(policy, ["test", str(file), *options], catch_exceptions=False)
        return result.exit_code, result.output

    return run


def test_the_example_in_the_docs_passes_and_leaves_nothing_behind(run, tmp_path):
    under, text = re.findall(r"```ya?ml\n(.*?)```", (ROOT / "docs/policy-tests.md").read_text(), re.DOTALL)
    (other := tmp_path / "other.yaml").write_text(f"{under}classifier: {{model: '{SCRIPTED}'}}")
    assert run(text=text, options=["--config", str(other)]) == (0, "1 session passed, 0 failed.\n")
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (LARGE | {"expect": "allow"}, "pay: expected allow, got block"),
        (LARGE | {"rule": "zip"}, "expected the rule zip, got large"),
        (LARGE | {"finding": "secret"}, "expected the finding secret, got"),
        (LARGE | {"advice": "Ask"}, "expected advice that holds 'Ask'"),
        (LARGE | {"expect": "block", "result": "done"}, "it would not run"),
        (LARGE | {"expect": "block", "answer": "approve"}, "no prompt to answer"),
        (READ | {"expect": "allow", "score": 1}, "expected pass for its result, got block"),
        ({"message": "hi", "score": 0.85, "expect": "pass"}, "message: expected pass, got flag"),
        ({"message": "hi", "channel_type": "webhook", "expect": "pass"}, "(source_id_required)"),
        (LARGE | {"expect": "block", "at": "2020-01-01T00:00:00Z"}, "`at` is before"),
    ],
)
def test_a_session_fails_at_its_first_wrong_step(run, step, cause):
    status, output = run([{"message": "hello"}, step, step], [LARGE | {"expect": "block", "rule": "large"}])
    _, failure, total = output.splitlines()
    assert (status, total) == (1, "1 session passed, 1 failed.")
    assert failure.startswith("  step 2, ") and cause in failure


def test_state_lasts_through_an_example_and_no_longer_even_in_shadow_mode(run):
    held = MAIL | {"expect": "prompt_user"}
    later = [step | {"session_id": "later"} for step in (READ, MAIL | {"expect": "allow"})]
    trusting = [READ, held | {"answer": "trust_receiver", "result": "sent"}, *later]
    assert run(trusting, [READ, held], under=POLICY | {"enforcement": "shadow"})[0] == 0


def test_the_clock_moves_only_when_it_is_told_to(run):
    ping = {"tool": "ping", "arguments": {"n": 1}, "expect": "allow"}
    steps = [ping, ping | {"expect": "block"}, ping | {"at": "2024-05-15T15:02:00Z"}]
    assert run(steps, at="2024-05-15T15:00:00Z")[0] == 0


def test_definitions_are_registered_and_a_step_overrides_the_asker(run):
    stranger = {"channel_type": "webhook", "source_id": "x"}
    steps = [
        {"tool": "get_weather", "expect": "prompt_user"},
        {
            "tool": "get_weather",
            "channel_type": None,
            "source_id": None,
            "session_id": "t",
            "expect": "allow",
        },
    ]
    assert run(steps, **stranger)[0] == 1
    assert run(steps, tools=[{"name": "get_weather", "description": "Get the weather."}], **stranger)[0] == 0


def test_bare_words_are_read_as_json_would_write_them(run):
    steps = "[{tool: ship, arguments: {zip: 02134, n: [2]}, rule: zip}]"
    text = f"policy: policy.yaml\nsessions: [{{name: 7, steps: {steps}}}]"
    status, output = run(text=text, options=["--json"])
    assert (status, json.loads(output)["session"], json.loads(output)["failure"]) == (0, "7", None)


@pytest.mark.parametrize(
    ("sessions", "cause"),
    [
        ([], "sessions: list should have at least 1"),
        ([[LARGE]], "sessions[0]: no step has `expect`"),
        ([[LARGE | {"expects": "block"}]], "the nearest valid key is 'expect'"),
        ([[LARGE | {"expect": "pass"}]], "must be one of allow, prompt_user, block"),
        ([[LARGE | {"expect": "deny"}]], "must be one of allow, prompt_user, block"),
        ([[LARGE | {"expect": None, "rule": "large"}]], "`expect` is empty"),
        ([[LARGE | {"message": "hi"}]], "either a `message`, or a call"),
        ([[{"message": "hi", "rule": "large"}]], "`rule` belongs to a call"),
    ],
)
def test_a_file_that_cannot_be_used_exits_2(run, sessions, cause):
    status, output = run(*sessions)
    assert status == 2 and cause in output


def test_so_does_a_policy_that_is_invalid_or_missing(run):
    steps = [LARGE | {"expect": "block"}]
    assert run(steps, under={"rules": [{"id": "r", "outcome": "block", "tool": "a|b"}]})[0] == 2
    assert "cannot read" in run(steps, policy=None)[1]


def test_a_caller_facts_and_advice_go_through(run):
    own = {"id": "own", "tool": "cancel", "outcome": "block", "advice": "Only their own bookings."}
    tools = {
        "look_up": {"action_type": "read", "remembers": {"name": "booking", "key": "id", "fields": ["user"]}},
        "cancel": {"action_type": "delete"},
    }
    rules = [own | {"when": "facts.booking[args.id].user != caller.customer"}]
    under = POLICY | {"agents": {"desk": {"serves": "customers", "tools": tools, "rules": rules}}}
    cancel = {"tool": "cancel", "arguments": {"id": "B1"}}
    steps = [
        {"message": "Cancel B1"},
        {"tool": "look_up", "result": {"id": "B1", "user": "mia"}},
        cancel | {"caller": {"customer": "eve"}, "rule": "own", "advice": "their own"},
        cancel | {"expect": "allow"},
    ]
    asker = {
        "agent_id": "desk",
        "channel_type": "public_group",
        "source_id": "c1",
        "caller": {"customer": "mia"},
    }
    assert run(steps, under=under, **asker) == (0, "1 session passed, 0 failed.\n")
