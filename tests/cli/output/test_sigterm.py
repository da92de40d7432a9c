import signal

import pytest
from click.testing import CliRunner

from wardstream.cli.commands import export, logs


@pytest.mark.parametrize(
    ("module", "command", "options"), [(export, export.export, []), (logs, logs.logs, ["--export", "csv"])]
)
def test_sigterm_leaves_no_hidden_copy(module, command, options, tmp_path, monkeypatch):
    def terminated(*_):
        assert len(list(tmp_path.iterdir())) == 1
        assert callable(signal.getsignal(signal.SIGTERM)), "the signal would end the test run"
        signal.raise_signal(signal.SIGTERM)
        yield {}

    before = signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(module, "trail_lines", terminated)
    result = CliRunner().invoke(command, [*options, "--output", str(tmp_path / "out")])
    assert "Aborted" in result.output
    assert list(tmp_path.iterdir()) == []
    assert signal.getsignal(signal.SIGTERM) == before
