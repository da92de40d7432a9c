"""A held call in a host that cannot ask its user."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.deployments import eventually


def held_call(deployment, host, session_id, *flags):
    name, tool = ("PreToolUse", "Bash") if host == "codex" else ("BeforeTool", "run_shell_command")
    event = {"hook_event_name": name, "tool_name": tool, "tool_input": {"command": "git push --force"}}
    command = [sys.executable, "-m", "wardstream", "hook", host, "--seconds=60", *flags]
    process = subprocess.Popen(
        command, env=deployment.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    with process.stdin:
        process.stdin.write(json.dumps(event | {"session_id": session_id}).encode())
    return process


def prompt_in(deployment, session_id):
    return eventually(lambda: deployment.records(session=session_id))[0]["approval_id"]


@pytest.mark.parametrize("host", ["codex", "gemini"])
@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_the_approver_decides(embedded, agent_id, host, decision):
    embedded.publish({})
    with held_call(embedded, host, agent_id) as hook:
        embedded.http("POST", f"/v1/approvals/{prompt_in(embedded, agent_id)}/answer", {"decision": decision})
        answer = hook.stdout.read()
    assert re.fullmatch(rb"" if decision == "approve" else rb'.*"deny".*\(denied\).*\n', answer)


def test_with_no_answer_the_call_is_denied_and_its_prompt_ends(deployment, agent_id):
    def leases():
        return re.findall(r'.*kind="lease",outcome="ok".*', deployment.http("GET", "/metrics").text)

    before = leases()
    with held_call(deployment, "codex", agent_id, "--wait=1") as hook:
        assert b"nobody approved it in 1 s" in hook.stdout.read()
    assert leases() != before
    path = f"/v1/approvals/{prompt_in(deployment, agent_id)}?wait=30"
    assert deployment.http("GET", path).json()["status"] == "expired"


def test_an_outage_does_not_let_a_held_call_go(fresh):
    service = fresh.serve()
    with held_call(fresh, "gemini", "s", "--wait=2", "--on-failure=continue") as hook:
        prompt_in(fresh, "s")
        service.kill()
        assert json.load(hook.stdout)["decision"] == "deny"
