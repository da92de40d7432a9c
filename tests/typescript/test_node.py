"""The SDK and the plugins, compiled and run by Node against the real service."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployments import ROOT
from wardstream import __version__
from wardstream.topics.cuts import NOTICE

NPM = ROOT / "packaging/npm"
POLICY = {
    "rules": [
        {"id": "never", "outcome": "block", "arguments": {"command": {"glob": "*denied*"}}},
        {"id": "ask", "outcome": "prompt", "arguments": {"command": {"glob": "*asked*"}}},
    ],
    "trust": {"contacts": {"telegram:7": "trusted", "telegram:9": "blocked"}},
}


@pytest.fixture(scope="module")
def tsc():
    if not shutil.which("npm"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Node")
    subprocess.run(["make", "-s", "packaging/npm/node_modules/.installed"], cwd=ROOT, check=True)
    return NPM / "node_modules/.bin/tsc"


@pytest.fixture(scope="module")
def compiled(tsc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    flags = ["--noEmit", "false", "--noCheck", "--rootDir", ROOT / "wardstream", "--outDir", folder]
    subprocess.run([tsc, "-p", NPM, *flags], check=True)
    (folder / "package.json").write_text('{"type": "module"}')
    return folder


def run(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@pytest.mark.parametrize("name", ["sdk", "plugins"])
def test_against_the_service(name, compiled, embedded, tmp_path):
    embedded.publish(POLICY)
    environment = embedded.environment | {
        "COMPILED": str(compiled),
        "NOTICE": NOTICE,
        "TMPDIR": str(tmp_path),
    }
    environment["PYTHON"] = sys.executable
    assert "# fail 0" in run(
        "node", "--test-reporter=tap", Path(__file__).with_name(f"{name}.test.mjs"), env=environment
    )


def test_the_package_installs_and_runs_the_manuals_example(tsc, embedded, tmp_path):
    embedded.publish({})
    (packed,) = json.loads(run("npm", "pack", "--json", "--pack-destination", tmp_path, cwd=NPM))
    assert packed["version"] == __version__
    (tmp_path / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", f"./{packed['filename']}", cwd=tmp_path)
    example = (ROOT / "docs/typescript.md").read_text().split("```ts\n")[1].split("```")[0]
    (tmp_path / "agent.ts").write_text(example)
    run(tsc, "--strict", "--module", "nodenext", "agent.ts", cwd=tmp_path)
    assert run("node", "agent.js", cwd=tmp_path, env=embedded.environment) == "Sent to ann@example.com.\n"
