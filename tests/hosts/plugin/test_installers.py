import json
import re

import pytest
from click.testing import CliRunner

from wardstream.cli.commands.hooks import INSTALLERS, hooks
from wardstream.errors import WardstreamError
from wardstream.policy.actions.profiles import HOSTS

PLUGINS = ["opencode", "openclaw"]


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "WARDSTREAM_URL", "WARDSTREAM_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "STATE_DIR", "CONFIG_PATH", "PROFILE"):
        monkeypatch.delenv(f"OPENCLAW_{name}", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WARDSTREAM_HOME", str(tmp_path / "home"))
    return tmp_path


@pytest.fixture
def settings(user):
    (user / ".openclaw").mkdir()
    return user / ".openclaw/openclaw.json"


def run(command, host, *flags):
    return CliRunner().invoke(hooks, [command, "--host", host, *flags], catch_exceptions=False).output


@pytest.mark.parametrize("host", PLUGINS)
def test_a_plugin_is_whole_keeps_its_choices_and_is_removed(host, user):
    assert "Installed" in run("install", host, "--on-failure", "block")
    assert re.match("Already installed .* on_failure block", run("install", host))
    scripts = [*user.rglob("*.[jt]s")]
    imported = [
        one.parent / path for one in scripts for path in re.findall(r'"(\.[./\w]+\.ts)"', one.read_text())
    ]
    assert imported
    assert all(path.exists() for path in imported)
    assert INSTALLERS[host].installation(user).problems == []
    imported[0].write_text("")
    assert "is not as this wardstream writes it" in INSTALLERS[host].installation(user).problems[0]
    assert "Removed" in run("uninstall", host)
    assert [*user.rglob("*.[jt]s")] == []
    assert "has no wardstream hook" in run("uninstall", host)


@pytest.mark.parametrize("host", PLUGINS)
def test_no_other_agents_tool_gets_a_profile(host):
    assert all(tool.startswith(f"{host}__") for tool in HOSTS[host].profiles)


@pytest.mark.parametrize("host", PLUGINS)
def test_admission_alone_is_refused(host):
    with pytest.raises(WardstreamError, match="does not have"):
        run("install", host, "--send", "selectors")


def test_openclaws_other_settings_stay(settings):
    before = {"é": 1, "plugins": {"allow": ["a"], "load": {"paths": ["/a"]}, "entries": {"a": {}}}}
    settings.write_text(json.dumps(before))
    run("install", "openclaw")
    assert json.loads(settings.read_text())["plugins"]["allow"] == ["a", "wardstream"]
    run("uninstall", "openclaw")
    assert json.loads(settings.read_text()) == before


@pytest.mark.parametrize(
    "switch", [{"enabled": False}, {"deny": ["wardstream"]}, {"allow": ["a"]}, {"entries": {}}]
)
def test_status_sees_that_openclaw_would_not_load_it(settings, user, switch):
    run("install", "openclaw")
    settings.write_text(json.dumps({"plugins": json.loads(settings.read_text())["plugins"] | switch}))
    (problem,) = INSTALLERS["openclaw"].installation(user).problems
    assert str(settings) in problem


def test_settings_with_comments_are_the_users_to_change(settings):
    settings.write_text(before := "// mine\n{plugins: {entries: {a: {key: 'secret'}}}}")
    with pytest.raises(WardstreamError, match="comments would be lost") as refusal:
        run("install", "openclaw")
    assert settings.read_text() == before
    assert "secret" not in str(refusal.value)
    settings.write_text(f"// mine\n{{plugins: {str(refusal.value).partition('again: ')[2]}}}")
    assert "Already installed" in run("install", "openclaw")


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"plugins": []}', '{"plugins": {"allow": "a"}}', '{"plugins": null}']
)
def test_settings_that_cannot_be_read_are_left_alone(settings, text):
    settings.write_text(text)
    with pytest.raises(WardstreamError, match="left alone"):
        run("install", "openclaw")
    assert settings.read_text() == text
