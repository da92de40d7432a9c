"""Other tests fork their commands with everything imported, which would hide an import cycle."""

import subprocess
import sys

EACH_COMMAND_FIRST = """
import importlib, pkgutil, sys
from wardstream.cli import commands

for found in pkgutil.iter_modules(commands.__path__, "wardstream.cli.commands."):
    for name in [name for name in sys.modules if name.startswith("wardstream")]:
        del sys.modules[name]
    if metrics := sys.modules.get("prometheus_client"):
        for collector in list(metrics.REGISTRY._collector_to_names):
            metrics.REGISTRY.unregister(collector)
    print(importlib.import_module(found.name).__name__)
"""


def test_each_command_can_be_the_first_to_be_imported():
    ended = subprocess.run([sys.executable, "-c", EACH_COMMAND_FIRST], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "wardstream.cli.commands.verdicts" in ended.stdout
