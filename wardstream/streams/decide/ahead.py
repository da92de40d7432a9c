"""Examining a batch's small calls ahead of their turns, a run of them at a time.

That is quicker even in one process, since the processor's caches then hold one step's code. With a backlog the pool
helps, but nothing waits for it: whatever it has not finished is examined here.
"""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.examination import examine
from wardstream.policy.actions.settings import CallSettings
from wardstream.streams.decide.examined import Wanted
from wardstream.streams.pool.processes import Pool
from wardstream.topics.requests import GateRequest

SHARED_FROM = 128
"""Calls in a batch. With fewer, the trip to the pool costs what it saves."""
_RUNS_A_BATCH = 8


@dataclass(slots=True)
class _Run:
    wanted: Sequence[Wanted]
    job: Future[list[Call | None]] | None = None
    calls: list[Call | None] | None = None


class Ahead:
    def __init__(self, wanted: Sequence[Wanted] = (), pool: Pool | None = None) -> None:
        """`wanted` is in the order of the turns, with the settings that hold before the first."""
        helper = pool if len(wanted) >= SHARED_FROM else None
        size = len(wanted) // _RUNS_A_BATCH if helper else SHARED_FROM
        self._runs = [_Run(wanted[start : start + size]) for start in range(0, len(wanted), size)]
        self._places = {
            id(one.request): (run, index) for run in self._runs for index, one in enumerate(run.wanted)
        }
        for run in self._runs[1:]:
            run.job = helper.submit(partial(_examine_each, run.wanted)) if helper else None

    def call_for(self, request: GateRequest, settings: CallSettings) -> Call | None:
        """None if it has to be examined in its turn, as when an earlier event of the batch changed its settings."""
        if (place := self._places.get(id(request))) is None:
            return None
        run, index = place
        if run.wanted[index].settings != settings or (call := self._calls_of(run)[index]) is None:
            return None
        call.settings = settings
        return call

    def close(self) -> None:
        for run in self._runs:
            if run.job:
                run.job.cancel()

    def _calls_of(self, run: _Run) -> list[Call | None]:
        while run.calls is None:
            job = run.job
            if job and job.done() and not job.cancelled() and job.exception() is None:
                run.calls = job.result()
            else:
                taken = self._last_not_begun() if job and job.running() else None
                self._examine_here(taken or run)
        return run.calls

    def _last_not_begun(self) -> _Run | None:
        return next((run for run in reversed(self._runs) if run.job and run.job.cancel()), None)

    def _examine_here(self, run: _Run) -> None:
        if run.job:
            run.job.cancel()
        run.job, run.calls = None, _examine_each(run.wanted)


def _examine_each(wanted: Sequence[Wanted]) -> list[Call | None]:
    return [_examined(*one) for one in wanted]


def _examined(request: GateRequest, settings: CallSettings) -> Call | None:
    try:
        return examine(request, settings)
    except Exception:  # It fails again in its turn, where that is recorded.
        return None
