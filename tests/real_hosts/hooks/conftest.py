import subprocess
import sys

import pytest

from tests.real_hosts.hooks.model import SteppingModel
from tests.real_hosts.hooks.programs import Codex, Gemini


@pytest.fixture(params=[Codex, Gemini])
def host(request, tmp_path):
    with SteppingModel() as model:
        yield request.param(tmp_path, model)


@pytest.fixture
def hooks(host, fresh):
    """Runs `wardstream hooks` as the host's user would."""

    def run(*arguments):
        environment = host.environment | {"WARDSTREAM_HOME": str(fresh.home.path)}
        command = [sys.executable, "-m", "wardstream", "hooks", *arguments, "--host", host.name]
        return subprocess.run(command, env=environment, cwd=host.project, capture_output=True, text=True)

    return run


@pytest.fixture
def install(host, hooks):
    def run(*flags):
        assert hooks("install", *flags).returncode == 0
        host.trust_hooks()

    return run
