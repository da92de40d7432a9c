"""Where commands write, and who may read it."""

import json
import os
import stat

import pytest
from click.testing import CliRunner

from wardstream.cli.commands import check, detector, export, logs, verify
from wardstream.ledger.exports import FILES
from wardstream.trail.export.formats import WRITERS


@pytest.mark.parametrize(
    "url", ["s3a://bucket/x", "GS:/bucket", "https://me:hunter2@host.example", "file:///x"]
)
@pytest.mark.parametrize(
    ("command", "options"),
    [
        (export.export, ["--output"]),
        (logs.logs, ["--export", "parquet", "--output"]),
        (check.check, ["events.jsonl", "--output"]),
        (verify.verify, ["--save-proof"]),
        (detector.train, ["--data", ".", "--output"]),
    ],
)
def test_a_url_is_refused_and_nothing_is_made(command, options, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(command, [*options, url])
    assert result.exit_code == 2
    assert "is a URL, and only a local path can be written" in result.output
    assert "hunter2" not in result.output
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def run(embedded, agent_id, tmp_path, monkeypatch):
    """Commands in a folder that everyone may read, under a mask that hides nothing."""
    embedded.publish({})
    with embedded.client(agent_id=agent_id) as client:
        verdict = client.classify("Hello", session_id="s", channel_type="owner_dm")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "verdict.json").write_text(verdict.model_dump_json())
    (tmp_path / "events.jsonl").write_text(json.dumps({"session_id": "s", "action_type": "read"}))

    def run(command, *options):
        result = CliRunner().invoke(command, options, env=embedded.environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    mask = os.umask(0)
    yield run
    os.umask(mask)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("exists", [True, False])
def test_an_export_is_for_its_owner_alone(run, agent_id, tmp_path, exists):
    folder = tmp_path / "march-12:30"
    if exists:
        folder.mkdir()
    run(export.export, "--agent", agent_id, "--output", folder.name)
    assert {file.name: mode_of(file) for file in folder.iterdir()} == dict.fromkeys(FILES, 0o600)
    assert mode_of(folder) == (0o777 if exists else 0o700)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        *[(logs.logs, ["--limit", "1", "--export", form, "--output"]) for form in WRITERS],
        (check.check, ["events.jsonl", "--output"]),
        (verify.verify, ["--receipt", "verdict.json", "--save-proof"]),
    ],
)
def test_a_file_is_for_its_owner_alone_even_over_one_that_was_not(run, command, options, tmp_path):
    (tmp_path / "old").touch()
    for name in ("old", "new"):
        run(command, *options, name)
        assert (tmp_path / name).stat().st_size > 0
        assert mode_of(tmp_path / name) == 0o600
