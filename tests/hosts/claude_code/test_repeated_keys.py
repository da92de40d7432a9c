"""An event that can be read in two ways is refused, whatever `--on-failure` says."""

import pytest

CALL = '"hook_event_name": "PreToolUse", "tool_name": "Bash"'


def event(host, fields):
    return f'{{"session_id": "{host.session_id}", "cwd": "{host.project}", {fields}}}'.encode()


@pytest.mark.parametrize("on_failure", ["ask", "continue"])
@pytest.mark.parametrize(
    "fields",
    [
        CALL + ', "tool_input": {"command": "rm -rf ~", "comm\\u0061nd": "ls"}',
        CALL + ', "tool_input": {"command": "ls"}, "hook_event_name": "Stop"',
        CALL + ', "tool_input": {"command": "ls", "command": "ls", "a": ' + "[" * 5000 + "]" * 5000 + "}",
    ],
    ids=["argument", "event name", "too deep as well"],
)
def test_a_call_is_denied(host, fields, on_failure):
    answer = host.raw(event(host, fields), "--on-failure", on_failure)["hookSpecificOutput"]
    assert answer["permissionDecision"] == "deny"
    assert "is given twice" in answer["permissionDecisionReason"]


def test_a_result_is_withheld_and_its_session_marked(host):
    fields = (
        '"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_response": {"a": "score=1", "a": "hi"}'
    )
    assert "withheld" in host.raw(event(host, fields))["hookSpecificOutput"]["updatedToolOutput"]["a"]
    host.bash("ls")
    assert host.deployment.records(session=host.session_id, event_type="unscanned")


def test_a_prompt_is_blocked(host):
    fields = '"hook_event_name": "UserPromptSubmit", "prompt": "score=1", "prompt": "hi"'
    assert host.raw(event(host, fields))["decision"] == "block"
