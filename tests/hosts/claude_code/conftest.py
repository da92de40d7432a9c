import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployments import Deployment

SCRIPT = Path(sys.executable).with_name("wardstream")


class Host:
    """Plays Claude Code's part: it starts the hook as a process, with one event."""

    script = SCRIPT

    def __init__(self, deployment, folder, session_id):
        self.deployment, self.session_id = deployment, session_id
        self.project, self.config = folder / "project", folder / "claude"
        for made in (self.project, self.config):
            made.mkdir()
        self.environment = deployment.environment | {
            "HOME": str(folder),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "CLAUDE_PROJECT_DIR": str(self.project),
        }
        self.flags = ["--advisories", "none"]

    def run(self, *arguments, stdin=b""):
        return subprocess.run(
            [SCRIPT, *arguments], input=stdin, env=self.environment, cwd=self.project, capture_output=True
        )

    def raw(self, data, *flags):
        ended = self.run("hook", "claude-code", *self.flags, *flags, stdin=data)
        assert (ended.returncode, ended.stderr) == (0, b"")
        return json.loads(ended.stdout) if ended.stdout else None

    def event(self, name, *flags, **fields):
        common = {"session_id": self.session_id, "cwd": str(self.project), "hook_event_name": name}
        return self.raw(json.dumps(common | fields).encode(), *flags)

    def call(self, tool, given, *flags, **fields):
        """deny, ask, told for a call that goes on with a word to the user, or None for no opinion."""
        answer = self.event(
            "PreToolUse", *flags, tool_name=tool, tool_input=given, **{"tool_use_id": "t", **fields}
        )
        return (
            answer and answer.get("hookSpecificOutput", {"permissionDecision": "told"})["permissionDecision"]
        )

    def bash(self, command, *flags, **fields):
        return self.call("Bash", {"command": command}, *flags, **fields)

    def result(self, tool, response, *flags, **fields):
        return self.event(
            "PostToolUse", *flags, tool_name=tool, tool_input={}, tool_response=response, **fields
        )

    def installed(self, name, **fields):
        """The answer of the command in the user's settings, run as the host runs it."""
        (group,) = json.loads((self.config / "settings.json").read_text())["hooks"][name]
        event = json.dumps({"session_id": self.session_id, "hook_event_name": name, **fields})
        command = group["hooks"][0]["command"]
        ended = subprocess.run(
            command, shell=True, input=event.encode(), env=self.environment, capture_output=True
        )
        assert ended.returncode == 0
        return ended.stdout.decode()

    def status(self):
        ended = self.run("hooks", "status", "--json")
        found = json.loads(ended.stdout)
        assert ended.returncode == (0 if found["working"] else 1)
        return found

    def records(self, **wanted):
        return self.deployment.records(session=self.session_id, **wanted)


@pytest.fixture
def host(embedded, tmp_path, agent_id):
    embedded.publish({})
    return Host(embedded, tmp_path, agent_id)


@pytest.fixture
def lone_host(tmp_path):
    """With a service of its own, not yet started."""
    with Deployment(tmp_path / "service") as deployment:
        yield Host(deployment, tmp_path, "s")
