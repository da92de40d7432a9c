import json
import subprocess

import pytest

from tests.support.deployments import ROOT
from wardstream.hosts.claude_code.host import HOST
from wardstream.hosts.claude_code.settings import hook_entries
from wardstream.hosts.hook.host import CALL, PATIENCE
from wardstream.hosts.hook.options import Options

THEIRS = {
    "model": "caf\u00e9",
    "hooks": {
        "PreToolUse": [
            {
                "matcher": "Bash",
                "hooks": [{"type": "command", "command": "wardstream hook claude-code && ./audit.sh"}],
            }
        ],
        "Notification": [],
    },
}


def test_installing_keeps_the_users_settings_is_safe_to_repeat_and_can_be_undone(host):
    path = host.config / "settings.json"
    path.write_bytes(json.dumps(THEIRS, indent=4).replace("\n", "\r\n").encode("utf-8-sig"))
    path.chmod(0o640)
    assert host.run("hooks", "install", "--on-failure", "ask", "--advisories", "none").returncode == 0
    once = path.read_bytes()
    assert b"Already" in host.run("hooks", "install").stdout
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (once, 0o640)

    theirs, ours = json.loads(once)["hooks"]["PreToolUse"]
    assert theirs == THEIRS["hooks"]["PreToolUse"][0]
    (handler,) = ours["hooks"]
    assert "--on-failure ask" in handler["command"]
    assert handler["timeout"] > PATIENCE[CALL]
    # As the host runs it: through a shell, with none of wardstream's variables.
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "tool_name": "Bash",
        "tool_input": {"command": "git push -f"},
    }
    ran = subprocess.run(
        handler["command"],
        shell=True,
        input=json.dumps(event),
        env={"HOME": str(host.config)},
        capture_output=True,
        text=True,
    )
    assert "Needs approval" in ran.stdout

    assert host.run("hooks", "uninstall").returncode == 0
    assert json.loads(path.read_bytes()) == THEIRS


@pytest.mark.parametrize("text", ['{"model": "x",}', "[]", '{"hooks": {"PreToolUse": "x"}}'])
def test_a_settings_file_that_cannot_be_understood_is_left_alone(lone_host, text):
    path = lone_host.project / ".claude" / "settings.local.json"
    path.parent.mkdir()
    path.write_text(text)
    ended = lone_host.run("hooks", "install", "--scope", "local")
    assert (ended.returncode, b"left alone" in ended.stderr, path.read_text()) == (1, True, text)


def test_a_remote_gateways_token_goes_with_its_installation(host):
    remote = {"WARDSTREAM_URL": host.deployment.url, "WARDSTREAM_TOKEN": "some-other-gateways"}
    local, host.environment = host.environment, host.environment | remote
    assert host.run("hooks", "install").returncode == 0
    host.environment = local
    assert b"some-other" not in (host.config / "settings.json").read_bytes()
    assert "unauthorized" in " ".join(host.status()["problems"])
    assert host.run("hooks", "uninstall").returncode == 0
    assert list(host.deployment.home.path.glob("hook/*.token")) == []
    assert host.bash("git push --force") == "ask"


def test_status_says_when_hooks_are_absent_or_switched_off(host):
    (host.config / "settings.json").write_text('{"disableAllHooks": true}')
    problems = " ".join(host.status()["problems"])
    assert "disableAllHooks" in problems
    assert "in no settings file" in problems
    assert b"not covered:" in host.run("hooks", "status").stdout


def test_the_plugin_has_the_installers_hooks():
    packed = json.loads((ROOT / "plugin/hooks/hooks.json").read_text())
    assert packed == {"hooks": hook_entries(["wardstream"], Options(HOST, [HOST.name]))}
