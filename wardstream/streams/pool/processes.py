"""The pool. Jobs and results cross only the pipes to its own children, so no client can write a result.

The standard library's pool runs the main script again in each process, leaves them behind after a kill -9, and cannot
end one that is stuck.
"""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar, cast

import wardstream
from wardstream.errors import Refusal
from wardstream.streams.pool.child import JobFailed
from wardstream.topics import limits

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# An agent uses one at a time, so with two a lone sender of large calls delays nobody.
SIZE = min(max(os.cpu_count() or 0, 2), 4)


def _import_path() -> str:
    """A script may have added to it. The working folder is left out, since an agent may write there."""
    folders = [one for one in sys.path if Path(one).exists() and not Path(one).samefile(".")]
    own = str(Path(wardstream.__file__).parents[1])
    return os.pathsep.join(folders if own in folders else [own, *folders])


class _Child:
    def __init__(self) -> None:
        self.is_overdue = False
        arguments = (os.getpid(), 2 * limits.EXAMINING_SECONDS)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "wardstream.streams.pool", *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": _import_path()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,  # Out of reach of a terminal's Ctrl-C.
        )
        self._jobs = cast(IO[bytes], self._process.stdin)
        self._results = cast(IO[bytes], self._process.stdout)

    def outcome_of(self, job: bytes, seconds: float) -> object:
        self.is_overdue = False  # The last job may have ended just as its time did.
        deadline = threading.Timer(seconds, self._give_up)
        deadline.start()
        try:
            self._jobs.write(job)
            self._jobs.flush()
            return pickle.load(self._results)
        finally:
            deadline.cancel()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._results.close()
        with suppress(OSError):
            self._jobs.close()

    def _give_up(self) -> None:
        self.is_overdue = True
        self.kill()


class Pool:
    """A job is a picklable function with no arguments. A process starts only when a job finds none idle."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(SIZE, "pool")
        self._lock = threading.Lock()
        self._children: set[_Child] = set()
        self._idle: list[_Child] = []
        self._is_closed = False

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        """It ends in the job's result, the job's `Refusal`, or `JobFailed`."""
        return self._threads.submit(self._result_of, job)

    async def run(self, job: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self.submit(job))

    async def run_anywhere(self, job: Callable[[], Result]) -> Result:
        """For reading an event, whose sender cannot even be told of a failure until it is read."""
        try:
            return await self.run(job)
        except JobFailed as failure:
            logger.warning("a large event is read in this process, since in the pool that %s", failure)
            return job()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for child in self._children:
                child.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._idle:
            self._idle.pop().close()

    def _result_of(self, job: Callable[[], Result]) -> Result:
        try:
            outcome = self._outcome_of(pickle.dumps(job), tries=SIZE + 1)
        except (RecursionError, OSError) as error:
            raise JobFailed(f"could not be handed to a process: {type(error).__name__}") from None
        if isinstance(outcome, Refusal | JobFailed):
            raise outcome
        return cast(Result, outcome)

    def _outcome_of(self, job: bytes, tries: int) -> object:
        """Every idle process may have been killed, through no fault of this job."""
        for _ in range(tries):
            child = self._take()
            try:
                outcome = child.outcome_of(job, limits.EXAMINING_SECONDS)
            except Exception:  # A result that breaks off can raise anything.
                with self._lock:
                    self._children.remove(child)
                child.close()
                if child.is_overdue:
                    raise JobFailed(f"took over {limits.EXAMINING_SECONDS} s") from None
            else:
                with self._lock:
                    self._idle.append(child)
                return outcome
        raise JobFailed(f"lost its process {tries} times")

    def _take(self) -> _Child:
        with self._lock:
            if self._is_closed:
                raise JobFailed("was stopped with the service")
            child = self._idle.pop() if self._idle else _Child()
            self._children.add(child)
            return child
