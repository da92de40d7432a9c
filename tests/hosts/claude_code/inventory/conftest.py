import pytest

from tests.hosts.claude_code.inventory.machines import Machine, record
from tests.support.osv import running_osv


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Machine(tmp_path)


@pytest.fixture
def osv():
    with running_osv(record()) as server:
        yield server
