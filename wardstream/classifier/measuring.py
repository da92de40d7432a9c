"""How well scores separate attacks from benign texts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from wardstream.classifier.calibration import BLOCK_RATE, BLOCK_SCORE, FLAG_RATE, FLAG_SCORE
from wardstream.classifier.corpus import CHANNELS, Row
from wardstream.classifier.detector import Detector, DetectorError

Figures = dict[str, dict[str, float]]


def evaluate(detector: Detector, rows: Iterable[Row]) -> Figures:
    """Return the figures for all rows and, where both channels occur, for each that has both labels."""
    scores: defaultdict[tuple[str, bool], list[float]] = defaultdict(list)
    for number, row in enumerate(rows, 1):
        (scan,) = detector.scan([row.text], from_tool=row.from_tool)
        if not 0 <= scan.score <= 1:
            raise DetectorError(f"{detector.name} gave the score {scan.score} for row {number}")
        for subset in ("all", "tool" if row.from_tool else "user"):
            scores[subset, row.attack].append(scan.score)
    is_mixed = set(CHANNELS) <= {subset for subset, _ in scores}
    return {
        subset: measure(scores[subset, True], scores[subset, False])
        for subset in (["all", *CHANNELS] if is_mixed else ["all"])
        if scores[subset, True] and scores[subset, False]
    }


def measure(attacks: Sequence[float], benign: Sequence[float]) -> dict[str, float]:
    """Return named figures, given the scores of each class."""
    positive, negative = np.array(attacks), np.sort(benign)
    # A tie counts as half a win.
    wins = np.searchsorted(negative, positive, "left") + np.searchsorted(negative, positive, "right")
    # The highest benign scores that must stay under each threshold.
    flag, block = (negative[-1 - int(len(negative) * rate)] for rate in (FLAG_RATE, BLOCK_RATE))
    figures = {"AUC": wins.mean() / (2 * len(negative)), "recall at 1% FPR": (positive > flag).mean()}
    for threshold in (FLAG_SCORE, BLOCK_SCORE):
        figures[f"attacks at {threshold}"] = (positive >= threshold).mean()
        figures[f"benign at {threshold}"] = (negative >= threshold).mean()
    figures |= {"threshold for 1% FPR": _just_above(flag), "threshold for 0.2% FPR": _just_above(block)}
    counts = {"attacks": len(positive), "benign": len(negative)}
    return counts | {name: float(figure) for name, figure in figures.items()}


def _just_above(score: float) -> float:
    """A score at a threshold reaches it, and four decimals are what gets printed."""
    return min((int(score * 10_000 + 1e-6) + 1) / 10_000, 1.0)
