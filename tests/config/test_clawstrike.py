import json

import pytest
from click.testing import CliRunner

from tests.support.deployments import ROOT
from wardstream.cli.commands.init import init
from wardstream.config import ConfigError, read_config
from wardstream.config.clawstrike import STRICTER
from wardstream.home import Home

THEIRS = """
clawstrike:
  mcp: {enabled: true}
  classifier:
    threshold: {block: "0.9"}
  trust:
    channel_defaults: {owner_dm: high, slack: medium}
    threshold_modifiers: {high: {block: 0.01}}
    contacts: {Spam@Example.net: blocked}
    promote_after: 3
  action_gating:
    static_rules: [{action_type: calendar_read, note: mine}]
  audit: {db_path: /srv/audit.db, retention_days: 30}
"""


@pytest.fixture
def import_text(tmp_path):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "clawstrike.yaml").write_text(text, encoding)
        arguments = ["--from", str(tmp_path / "clawstrike.yaml"), *options]
        return CliRunner().invoke(init, arguments, catch_exceptions=False)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_imported_file_means_what_it_meant_to_clawstrike(import_text, encoding):
    import_text(THEIRS, "--owner", "+15550100", encoding=encoding)
    config = read_config(Home.from_environment().config)
    assert config.classifier.threshold.block == 0.9
    assert config.trust.owners == ["+15550100"]
    assert config.trust.contacts == {"spam@example.net": "blocked"}
    assert [config.trust.channel_defaults[name] for name in ("slack", "trusted_group")] == [
        "medium",
        "untrusted",
    ]
    assert [config.trust.threshold_modifiers[level].block for level in ("high", "low")] == [0.01, 0]
    assert [rule.action_type for rule in config.action_gating.static_rules] == ["calendar_read"]


def test_the_import_lists_what_will_differ(import_text):
    report = import_text(THEIRS).output
    for expected in (
        "classifier.model is not set: it was multilingual, and is now builtin.",
        "action_gating.allowlist_learning is not set: it was true, and is now false.",
        "written out as untrusted, as they were: trusted_group, public_group",
        "trust.owners is empty",
        "mcp: `wardstream start` always",
        "trust.promote_after: unknown",
        "action_gating.static_rules.0.note: unknown",
        "audit events in /srv/audit.db",
        *STRICTER,
    ):
        assert expected in report
    assert "retention_days" not in report
    assert (
        "wardstream[torch]"
        in import_text("clawstrike: {classifier: {model: english-only}}", "--force").output
    )


def test_every_stricter_scenario_is_listed():
    lines = (ROOT / "tests/data/conformance.jsonl").read_text().splitlines()
    names = {name for line in lines if (name := json.loads(line)["name"]).startswith("stricter/")}
    assert {f"stricter/{name}" for listed in STRICTER.values() for name in listed} == names


def test_a_bad_value_is_named_and_nothing_is_written(import_text):
    with pytest.raises(
        ConfigError, match=r"clawstrike.yaml: trust.contacts.a: should be 'trusted' or 'blocked'"
    ):
        import_text("clawstrike: {trust: {contacts: {a: friend}}}")
    assert not Home.from_environment().config.exists()


def test_the_imported_file_is_never_overwritten(import_text, tmp_path):
    assert import_text(THEIRS, "--force", "--config", str(tmp_path / "clawstrike.yaml")).exit_code == 2
    assert (tmp_path / "clawstrike.yaml").read_text() == THEIRS
