"""The pool, with real processes."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.support.deployments import eventually
from wardstream.errors import Refusal
from wardstream.streams.pool.child import NICENESS, JobFailed
from wardstream.streams.pool.processes import Pool
from wardstream.streams.pool.sizes import is_larger
from wardstream.topics import limits
from wardstream.topics.encoding import parse_object

ROOT = Path(__file__).parents[2]
_OWNER = """
import functools, os, time
from wardstream.streams.pool.processes import Pool
pool = Pool()
print(pool.submit(os.getpid).result(), flush=True)
pool.submit(functools.partial(os.write, 2, b"busy\\n")).result()
pool.submit(functools.partial(time.sleep, 60)).result()
"""

_PLAIN_SCRIPT = """
import asyncio, pathlib, psutil
from tests.support.core import ScriptedDetector, document_of
from wardstream.home import Home
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.embedded.pipeline import EmbeddedPipeline
from wardstream.streams.publishing import publish_policy
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.names import Topic

async def main(home):
    home.create()
    options = {"snapshot_every": 100, "footprint": NOWHERE, "is_service": True}
    async with SqliteLog(home.decision_log) as log:
        async with EmbeddedPipeline.open(log, ScriptedDetector(), home, **options) as pipeline:
            await publish_policy(pipeline, document_of(), None, None)
            gate = {"event_id": "e", "session_id": "s", "action_type": "read", "arguments": {"a": "x " * 99_000}}
            print((await pipeline.ask(Topic.ACTIONS, "gate", gate))["recommendation"])
            print(len(psutil.Process().children()))
    print(len(psutil.Process().children()))

print("began")
pathlib.Path("pydantic.py").write_text("raise SystemExit('an agent left this in the working folder')")
asyncio.run(main(Home(pathlib.Path("home").absolute())))
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_job_that_fails_gives_no_result_and_the_pool_goes_on():
    with closing(Pool()) as pool:
        with pytest.raises(Refusal, match="given twice"):
            await pool.run(partial(parse_object, b'{"a": 1, "a": 2}'))
        with pytest.raises(JobFailed, match="raised ValueError") as failure:
            await pool.run(partial(int, "hunter2"))
        assert "hunter2" not in str(failure.value)
        assert await pool.run(partial(os.write, 1, b"noise\n")) == 6

        os.kill(killed := await pool.run(os.getpid), signal.SIGKILL)
        assert await pool.run(os.getpid) not in (killed, os.getpid())
        with pytest.raises(JobFailed, match="lost its process"):
            await pool.run(partial(os._exit, 0))
        last = await pool.run(os.getpid)
    assert not psutil.pid_exists(last)


class _NicenessWhenLoaded:
    def __reduce__(self):
        return os.nice, (0,)


async def test_a_process_gives_way_to_small_calls_only_once_it_has_loaded_its_first_job():
    with closing(Pool()) as pool:
        assert await pool.run(partial(int, _NicenessWhenLoaded())) == os.nice(0)
        for _ in range(2):
            assert await pool.run(partial(os.nice, 0)) == min(os.nice(0) + NICENESS, 19)


async def test_a_stuck_process_is_ended_even_if_it_reads_nothing(monkeypatch):
    with closing(Pool()) as pool:
        stuck = await pool.run(os.getpid)
        os.kill(stuck, signal.SIGSTOP)
        monkeypatch.setattr(limits, "EXAMINING_SECONDS", 0.1)
        with pytest.raises(JobFailed, match="took over"):
            await pool.run(partial(len, "x" * 2**20))
        assert not psutil.pid_exists(stuck)


async def test_an_event_too_deep_to_hand_over_is_read_here(caplog):
    deep = []
    for _ in range(2000):
        deep = [deep]
    with closing(Pool()) as pool:
        assert await pool.run_anywhere(partial(len, deep)) == 1
    assert "read in this process" in caplog.text


def test_a_script_needs_no_guard_and_leaves_no_process(tmp_path):
    (script := tmp_path / "script.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!r}){_PLAIN_SCRIPT}"
    )
    ended = subprocess.run([sys.executable, script], cwd=tmp_path, stdout=subprocess.PIPE, check=True)
    assert ended.stdout.split() == [b"began", b"allow", b"1", b"0"]


def test_no_process_outlives_a_killed_service():
    with subprocess.Popen([sys.executable, "-c", _OWNER], stdout=-1, stderr=-1) as owner:
        child = int(owner.stdout.readline())
        assert owner.stderr.readline() == b"busy\n"
        owner.kill()
    eventually(lambda: is_gone(child), 20)


@pytest.mark.parametrize("value", ["x" * 1001, {"k" * 1001: 1}, [[{"a": ["x" * 1001]}]], [0] * 20, [[]] * 20])
def test_size_counts_wherever_it_is(value):
    assert is_larger(1000, None, value)
    assert not is_larger(2000, None, value)
