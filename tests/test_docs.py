"""The manual's examples work, and its links lead somewhere."""

import re
import shlex

import pytest
from click.testing import CliRunner

from tests.support.deployments import ROOT
from wardstream.cli.group import wardstream
from wardstream.config import parse_config

README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def output_of(command):
    ran = CliRunner().invoke(wardstream, command[1:], catch_exceptions=False)
    assert ran.exit_code == 0, ran.output
    return ran.output


def test_the_readme_can_be_followed_from_serve_to_hooks(fresh, tmp_path, monkeypatch, capsys):
    lines = [line for block in blocks(README, "sh") for line in block.splitlines()]
    serve, *commands = (shlex.split(line, comments=True) for line in lines if line.startswith("wardstream "))
    (example,) = blocks(README, "python")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WARDSTREAM_HOME", str(fresh.home.path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))

    assert serve == ["wardstream", "serve"]
    fresh.serve()
    exec(example, {})
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()] == [
        ["ann@example.com", "allow"],
        ["eve@example.net", "prompt_user"],
    ]
    printed = {command[1]: output_of(command) for command in commands}
    assert "eve@example.net" in printed["approvals"]
    assert "prompt_user" in printed["logs"]
    assert "Verified" in output_of(shlex.split(printed["export"].splitlines()[-1]))
    assert "hook claude-code" in (tmp_path / "claude" / "settings.json").read_text()


def test_the_pages_have_configuration_examples():
    assert sum(len(blocks(page, "yaml")) for page in PAGES) > 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_configuration_examples_are_valid_and_links_resolve(page):
    for example in blocks(page, "yaml"):
        assert parse_config(example.encode()).model_fields_set
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
