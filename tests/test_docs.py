"""The manual's examples work, and its links lead somewhere."""

import shlex

import pytest
from click.testing import CliRunner

from tests.support.deployments import ROOT
from tests.support.pages import broken_links, code, links, pages_under
from wardstream.cli.group import wardstream
from wardstream.config import parse_config

README = ROOT / "README.md"
PAGES = list(pages_under(ROOT))


def name_of(page):
    return str(page.relative_to(ROOT))


def output_of(command):
    ran = CliRunner().invoke(wardstream, command[1:], catch_exceptions=False)
    assert ran.exit_code == 0, ran.output
    return ran.output


def test_the_readme_can_be_followed_from_serve_to_hooks(fresh, tmp_path, monkeypatch, capsys):
    lines = [line for block in code(README, "sh") for line in block.splitlines()]
    serve, *commands = (shlex.split(line, comments=True) for line in lines if line.startswith("wardstream "))
    (example,) = code(README, "python")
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


def test_every_markdown_file_is_checked():
    expected = {"README.md", "CHANGELOG.md", "docs/tutorial.md", "skills/wardstream-cli/SKILL.md"}
    assert expected <= set(map(name_of, PAGES))


def test_configuration_examples_are_valid():
    examples = [example for page in PAGES for example in code(page, "yaml")]
    assert len(examples) > 5
    for example in examples:
        assert parse_config(example.encode()).model_fields_set, example


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve_with_their_anchors(page):
    assert broken_links(page) == []


def test_a_missing_file_or_anchor_is_a_broken_link(tmp_path):
    (tmp_path / "other.md").write_text("# The owner's `aa`, twice\n## Same\n## Same\n```sh\n# comment\n```\n")
    sound = [
        "#here",
        ".",
        "other.md",
        "other.md#the-owners-aa-twice",
        "other.md#same-1",
        "https://example.com",
    ]
    broken = ["#same", "gone.md", "gone.md#same", "other.md#same-2", "other.md#comment", ".#here"]
    page = tmp_path / "page.md"
    rows = "".join(f"| [text]({link}) |\n" for link in sound + broken)
    page.write_text(f"# Here\n| Link |\n|---|\n{rows}\n![picture](gone.png) `[code](gone.txt)`\n")
    assert broken_links(page) == [*broken, "gone.png"]


def test_every_page_of_the_manual_is_linked_from_the_readme():
    linked = {link.partition("#")[0] for link in links(README)}
    assert set(map(name_of, pages_under(ROOT / "docs"))) <= linked
