"""Setting rows aside for calibration."""

import random
from collections import Counter, defaultdict

from wardstream.classifier.corpus import CHANNELS, Row
from wardstream.classifier.detector import DetectorError

_HELD_OUT_SHARE = 0.10
_MOST_HELD_OUT = 0.35


def hold_out(rows: list[Row], seed: int) -> tuple[list[Row], list[Row]]:
    """Split into rows to train on and about a tenth of each source's benign rows to calibrate on.

    Whole groups are held out: near copies of training rows would make false alarms look rarer than they are.
    """
    sizes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if not row.attack:
            sizes[row.source][row.group] += 1
    rng = random.Random(seed)
    chosen = set()
    for source, groups in sorted(sizes.items()):
        taken, total = 0, groups.total()
        for group in rng.sample(sorted(groups), len(groups)):
            if taken < _HELD_OUT_SHARE * total and taken + groups[group] <= _MOST_HELD_OUT * total:
                chosen.add((source, group))
                taken += groups[group]
    kept: list[Row] = []
    held: list[Row] = []
    for row in rows:
        (held if not row.attack and (row.source, row.group) in chosen else kept).append(row)
    return kept, held


def require_enough(rows: list[Row], held: list[Row]) -> None:
    """Raise now, not after the training, if a channel cannot be calibrated."""
    if not rows:
        raise DetectorError("no training rows: the data folder needs train*.jsonl or train*.jsonl.gz files")
    for channel, from_tool in CHANNELS.items():
        if not any(row.attack and row.from_tool == from_tool for row in rows):
            raise DetectorError(f"the training rows need attacks on the {channel} channel")
        if not any(row.from_tool == from_tool for row in held):
            raise DetectorError(
                f"too few groups of benign rows on the {channel} channel to hold one out for calibration"
            )
