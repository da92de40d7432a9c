"""How well scores separate attacks from benign texts."""

from collections.abc import Sequence

import numpy as np

from wardstream.classifier.calibration import BLOCK_SCORE, FLAG_SCORE


def measure(attacks: Sequence[float], benign: Sequence[float]) -> dict[str, float]:
    """Return named figures from 0 to 1, given the scores of each class."""
    positive, negative = np.array(attacks), np.sort(benign)
    # A tie counts as half a win.
    wins = np.searchsorted(negative, positive, "left") + np.searchsorted(negative, positive, "right")
    figures = {
        "AUC": wins.mean() / (2 * len(negative)),
        "recall at 1% FPR": (positive > negative[-1 - len(negative) // 100]).mean(),
    }
    for threshold in (FLAG_SCORE, BLOCK_SCORE):
        figures[f"attacks at {threshold}"] = (positive >= threshold).mean()
        figures[f"benign at {threshold}"] = (negative >= threshold).mean()
    return {name: float(figure) for name, figure in figures.items()}
