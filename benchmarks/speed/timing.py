"""Small measures that the benchmarks share."""

import statistics
from collections.abc import Sequence
from pathlib import Path


def percentile_ms(seconds: Sequence[float], percent: int) -> float:
    return statistics.quantiles(seconds, n=100)[percent - 1] * 1000


def median_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Round by round, so that a slow spell of the machine falls on both."""
    return statistics.median(one / other for one, other in zip(ours, theirs, strict=True))


def peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024
