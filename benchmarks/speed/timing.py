"""Small measures that the benchmarks share."""

import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil


def percentile_ms(seconds: Sequence[float], percent: int) -> float:
    return statistics.quantiles(seconds, n=100)[percent - 1] * 1000


def median_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Round by round, so that a slow spell of the machine falls on both."""
    return statistics.median(one / other for one, other in zip(ours, theirs, strict=True))


def cpu_seconds(pid: int) -> float:
    """With that of the processes that it has started."""
    process = psutil.Process(pid)
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))


class CpuMeter:
    """The CPU time that named processes take for an event."""

    def __init__(self, pids: Mapping[str, int]) -> None:
        self._pids = pids
        self._seconds: Counter[str] = Counter()
        self._events: Counter[str] = Counter()

    @contextmanager
    def counting(self, events: int, *names: str) -> Iterator[None]:
        before = {name: cpu_seconds(self._pids[name]) for name in names}
        yield
        for name in names:
            self._seconds[name] += cpu_seconds(self._pids[name]) - before[name]
            self._events[name] += events

    def figures(self) -> dict[str, float]:
        return {f"{name}_cpu_us": self._seconds[name] / count * 1e6 for name, count in self._events.items()}


def peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024
