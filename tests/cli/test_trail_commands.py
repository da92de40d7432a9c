import signal

import pytest
from click.testing import CliRunner

from wardstream.cli.commands import export, keys, logs
from wardstream.home import Home


@pytest.mark.parametrize(
    ("module", "source", "command", "options"),
    [
        (export, "lines_with_progress", export.export, []),
        (logs, "trail_lines", logs.logs, ["--export", "csv"]),
    ],
)
def test_sigterm_leaves_no_hidden_copy(module, source, command, options, tmp_path, monkeypatch):
    def terminated(*_):
        assert len(list(tmp_path.iterdir())) == 1
        assert callable(signal.getsignal(signal.SIGTERM)), "the signal would end the test run"
        signal.raise_signal(signal.SIGTERM)
        yield {}

    before = signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(module, source, terminated)
    result = CliRunner().invoke(command, [*options, "--output", str(tmp_path / "out")])
    assert "Aborted" in result.output
    assert list(tmp_path.iterdir()) == []
    assert signal.getsignal(signal.SIGTERM) == before


def test_an_export_names_the_folder_that_it_cannot_write(tmp_path):
    (tmp_path / "file").touch()
    output = tmp_path / "file/out"
    result = CliRunner().invoke(export.export, ["--output", str(output)])
    assert str(result.exception) == f"cannot write {output}: Not a directory"


def test_showing_the_key_makes_the_first_one_and_never_replaces_a_lost_one(tmp_path):
    home, runner = Home(tmp_path), CliRunner(env={"WARDSTREAM_HOME": str(tmp_path), "WARDSTREAM_URL": None})
    assert runner.invoke(keys.show).output.startswith("wardstream+")
    home.decision_log.touch()
    home.signing_key.unlink()
    assert "is missing: restore it" in str(runner.invoke(keys.show).exception)
    assert not home.signing_key.exists()
