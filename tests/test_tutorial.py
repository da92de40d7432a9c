"""The tutorial, followed as a reader would: in real shells, from a fresh home, with the built-in detector.

A block's title names a file to save, or the terminal in which `sh` is typed and `text` appears.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.deployments import ROOT
from tests.support.pages import blocks

TUTORIAL = ROOT / "docs" / "tutorial.md"
APPROVAL_ID = r"ap-0-[0-9a-f]{20}"
DIFFERS_BETWEEN_RUNS = re.compile(
    rf"""
      {APPROVAL_ID}
    | \b[0-9a-f]{{32}}\b                                # an event's id
    | \d{{4}}-\d\d-\d\d[T ][\d:.,]+Z?                   # a time
    | \b0\.[0-4]\d\d\b                                  # a score that passes
    | (?<=info\ wardstream\.)[\w.]+                     # the module that logs
    | (?<=127\.0\.0\.1:)\d+
    | (?<=tokens\ are\ in\ ).*(?=/home$)
    | (?<=^Verified\ )\d+                               # checkpoints are records, and follow the clock
    | (?<=^They\ match\ )\d+\ signed\ checkpoint.*
    """,
    re.VERBOSE,
)


def steady(line):
    return DIFFERS_BETWEEN_RUNS.sub("…", " ".join(line.split()))


@contextmanager
def terminal(folder):
    """A shell that ends at the first command that fails."""
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        # Both are what a real terminal gives.
        "PYTHONUNBUFFERED": "1",
        "WARDSTREAM_LOG_FORMAT": "text",
    }
    with subprocess.Popen(
        ["bash", "-e"],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        bufsize=1,
        start_new_session=True,
    ) as shell:
        try:
            yield shell
        finally:
            if shell.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)


def test_the_tutorial_prints_what_it_shows(tmp_path):
    # The default port may be taken on a developer's machine.
    typed_instead = {"wardstream serve": "wardstream serve --port 0"}
    with ExitStack() as stack:
        shells = {f"Terminal {number}": stack.enter_context(terminal(tmp_path)) for number in (1, 2, 3)}
        for block in blocks(TUTORIAL):
            if block.language == "sh":
                commands = block.text
                for shown, own in typed_instead.items():
                    commands = commands.replace(shown, own)
                shells[block.title].stdin.write(commands)
            elif block.language == "text":
                for shown in block.text.splitlines():
                    printed = shells[block.title].stdout.readline()
                    assert steady(printed) == steady(shown)
                    ids = (re.findall(APPROVAL_ID, line) for line in (shown, printed))
                    typed_instead.update(zip(*ids, strict=True))
            else:
                (tmp_path / block.title).write_text(block.text)

        service = shells.pop("Terminal 1")
        for shell in shells.values():
            assert (shell.communicate()[0], shell.returncode) == ("", 0)
        os.killpg(service.pid, signal.SIGINT)
        assert (service.communicate()[0], service.returncode) == ("", 0)
