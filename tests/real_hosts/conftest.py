import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.real_hosts.claude import Claude
from tests.real_hosts.model import ScriptedModel

NOTES = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]


def records_of(deployment, event_type, tool):
    return [row for row in deployment.records(event_type=event_type) if row["tool"] == tool]


@pytest.fixture(scope="session")
def claude_program():
    installed = Path(os.environ.get("CLAUDE_CODE_PREFIX", ""), "node_modules", "@anthropic-ai")
    programs = sorted(installed.absolute().glob("claude-code-*/claude"))
    if not programs:
        pytest.fail("Claude Code is not installed: run these tests with `make test-hosts`")
    return programs[0]


@pytest.fixture
def claude(claude_program, tmp_path):
    """With the server `notes` in its project, and no hook yet."""
    with ScriptedModel() as model:
        claude = Claude(claude_program, tmp_path, model)
        servers = {"notes": {"command": NOTES[0], "args": NOTES[1:]}}
        (claude.project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
        (claude.home / ".claude/settings.json").write_text('{"enableAllProjectMcpServers": true}')
        yield claude


@pytest.fixture
def wardstream(claude, fresh):
    """Runs a command as Claude Code's user would."""

    def run(*arguments):
        environment = claude.environment | {"WARDSTREAM_HOME": str(fresh.home.path)}
        command = [sys.executable, "-m", "wardstream", *arguments]
        return subprocess.run(command, env=environment, cwd=claude.project, capture_output=True, text=True)

    return run


@pytest.fixture
def service(fresh, wardstream):
    """Running, with the hook installed."""
    assert wardstream("hooks", "install", "--advisories", "none").returncode == 0
    return fresh.serve()
