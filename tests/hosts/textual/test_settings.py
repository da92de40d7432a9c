import json
import tomllib

import pytest

from wardstream.errors import WardstreamError
from wardstream.hosts.codex.installer import CodexInstaller
from wardstream.hosts.gemini.installer import GeminiInstaller
from wardstream.hosts.hook.options import Options
from wardstream.hosts.jsonc import JsonFile

CODEX, GEMINI = CodexInstaller(), GeminiInstaller()
THEIRS = {"hooks": [{"type": "command", "command": "./audit.sh"}]}
COMMENTED = """// mine
{
  "theme": "caf\u00e9", /* dark */
  "hooks": {
    "enabled": true,
    "BeforeTool": [
      // first
      {"hooks": [/* why */ {"type": "command", "command": "./audit.sh"}]} // last
    ]
  }
}
"""


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CODEX_HOME", "GEMINI_CLI_HOME", "GEMINI_CLI_TRUST_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)


def user_file(installer, text):
    path = installer.path("user", None)
    path.parent.mkdir()
    path.write_bytes(text.encode())
    return path


def install(installer, path, *flags):
    return installer.install(path, Options(installer.host, [installer.host.name, *flags]))


def problems(installer, project):
    return " ".join(installer.installation(project).problems)


@pytest.mark.parametrize("text", [COMMENTED, COMMENTED.replace("\n", "\r\n"), "\ufeff{\n  // none\n}"])
def test_comments_other_hooks_and_the_mode_are_kept(text):
    path = user_file(GEMINI, text)
    path.chmod(0o640)
    assert [install(GEMINI, path), install(GEMINI, path), install(GEMINI, path, "--wait", "9")] == [
        True,
        False,
        True,
    ]
    assert JsonFile(path.read_text()).value["hooks"]["BeforeTool"][-1]["hooks"][0]["timeout"] == 73_000
    assert [GEMINI.uninstall(path), GEMINI.uninstall(path)] == [True, False]
    assert (path.read_bytes().decode(), path.stat().st_mode & 0o777) == (text, 0o640)


@pytest.mark.parametrize("installer", [CODEX, GEMINI])
@pytest.mark.parametrize(
    "text", ['{"a": ', "[]", "null", "[" * 9999, '{"hooks": [1]}', '{"hooks": {"SessionStart": {}}}']
)
def test_a_file_that_cannot_be_understood_is_left_alone(installer, text):
    path = user_file(installer, text)
    with pytest.raises(WardstreamError, match="left alone"):
        install(installer, path)
    assert path.read_text() == text


def test_a_change_moves_no_other_hook_since_codex_trusts_each_by_its_position():
    path = user_file(CODEX, "")
    install(CODEX, path)
    settings = json.loads(path.read_text())
    settings["hooks"]["PreToolUse"].append(THEIRS)
    path.write_text(json.dumps(settings))
    install(CODEX, path, "--wait", "9")
    assert json.loads(path.read_text())["hooks"]["PreToolUse"][1:] == [THEIRS]


def is_advised_of_typing(project):
    return any("type into a command" in advice for advice in CODEX.installation(project).advice)


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "a"',
        "# mine\r\n[features] # why\r\napps = false\r\n[other]\r\n",
        "[features]\n",
        "features.apps = false\n[other]\n",
        'note = """\n[features]\n"""\n',
    ],
)
def test_codexs_terminals_are_switched_off_until_the_hook_is_removed(tmp_path, text):
    path = user_file(CODEX, "")
    config = path.with_name("config.toml")
    config.write_bytes(text.encode())
    assert [install(CODEX, path), install(CODEX, path)] == [True, False]
    assert tomllib.loads(config.read_text())["features"]["unified_exec_tty"] is False
    assert not is_advised_of_typing(tmp_path / "project")
    CODEX.uninstall(path)
    assert config.read_bytes().decode() == text


@pytest.mark.parametrize(
    ("text", "is_advised"),
    [
        ("features.unified_exec_tty = true", True),
        ("features.unified_exec_tty = false", False),
        ("features = {apps = false}", True),
        ("features = [", True),
        ("features = 1", True),
    ],
)
def test_the_users_own_choice_of_terminals_stays_and_so_does_a_file_with_no_place_for_it(
    tmp_path, text, is_advised
):
    path = user_file(CODEX, "")
    path.with_name("config.toml").write_text(text)
    install(CODEX, path)
    assert is_advised_of_typing(tmp_path / "project") == is_advised
    CODEX.uninstall(path)
    assert path.with_name("config.toml").read_text() == text


def test_status_says_what_keeps_codex_from_running_the_hook(tmp_path):
    path = user_file(CODEX, "")
    install(CODEX, path)
    path.write_text(path.read_text().replace('"timeout": 184', '"timeout": 60'))
    path.with_name("config.toml").write_text("features.hooks = false")
    found = problems(CODEX, tmp_path / "project")
    assert [one in found for one in ("does not trust", "switches hooks off", "above 124 s")] == [True] * 3


@pytest.mark.parametrize(
    ("rules", "is_trusted"),
    [
        ({}, False),
        ({"work": "TRUST_FOLDER"}, True),
        ({"work/other": "TRUST_PARENT"}, True),
        ({"work": "TRUST_FOLDER", "work/project": "DO_NOT_TRUST"}, False),
    ],
)
def test_status_says_when_gemini_does_not_trust_the_folder(tmp_path, rules, is_trusted):
    path = user_file(GEMINI, '{"hooksConfig": {"enabled": false}}')
    install(GEMINI, path)
    path.with_name("trustedFolders.json").write_text(
        json.dumps({str(tmp_path / one): rules[one] for one in rules})
    )
    found = problems(GEMINI, tmp_path / "work/project")
    assert ("does not trust" not in found, "switches hooks off" in found) == (is_trusted, True)
