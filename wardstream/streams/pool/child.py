"""A process of the pool. It reads pickled jobs from its parent, and writes back what each gave."""

import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable
from typing import Self

from wardstream.errors import Refusal

NICENESS = 5
"""Small calls come first where cores are short."""


class JobFailed(Exception):
    """Its text holds nothing of the job's input."""

    @classmethod
    def by(cls, error: Exception) -> Self:
        return cls(f"raised {type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}")


def serve(parent: int, job_seconds: int) -> None:
    # A service manager signals every process, and the parent needs this one while it finishes its work.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    niceness = os.getpriority(os.PRIO_PROCESS, 0) + NICENESS
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    jobs, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for a result.
    while jobs.peek(1):
        signal.alarm(job_seconds)  # Ends even a job that never lets that thread run.
        job = pickle.load(jobs)
        # Only after the job's imports, or on a busy machine they alone could take all its time.
        os.setpriority(os.PRIO_PROCESS, 0, niceness)
        results.write(pickle.dumps(_outcome_of(job)))
        del job
        results.flush()
        signal.alarm(0)


def _outcome_of(job: Callable[[], object]) -> object:
    try:
        return job()
    except Refusal as refusal:
        return Refusal(refusal.code, refusal.message)
    except Exception as error:
        return JobFailed.by(error)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)
