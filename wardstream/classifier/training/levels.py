"""Choosing the calibration's levels from the logits of texts that training never saw."""

import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wardstream.classifier.calibration import BLOCK_RATE, FLAG_RATE, Level

# Up to 4,096, which is nearly a mebibyte of prose.
_WINDOW_COUNTS = 2 ** np.arange(13)
_RATES = np.array([FLAG_RATE, BLOCK_RATE])
_SHUFFLES = 20
# Logits saturate, so levels that rose without end would let padding hide any attack. They stop where
# this share of known attacks, on both channels together, is still blocked.
_BLOCKED_AT_ANY_LENGTH = 0.975
_SURE_SHARE = 0.75
# However easy the held-out rows are, what the network itself takes for benign is not flagged.
_LOWEST_LEVEL = 0.0
LOWEST_TOOL_LEVEL = 1.5
"""The rows hold few results as short as "Sent to bob@example.com", and the network is unsure of those."""
_LEAST_GAP = 0.1


def fit_levels(
    benign: list[list[float]],
    attacks: list[float],
    seed: int,
    documents: Sequence[list[float]] = (),
    lowest: float = _LOWEST_LEVEL,
) -> list[Level]:
    """Fit one channel, given each benign text's window logits and each attack's highest logit."""
    ceilings = np.quantile(attacks, 1 - _BLOCKED_AT_ANY_LENGTH) - np.array([_LEAST_GAP, 0])
    counts = _WINDOW_COUNTS[:, None]
    measured, measurable = _measure([*benign, *documents], seed)
    if documents:
        # They are many and easy, and must not lower the bar at lengths where the rows can speak for themselves.
        of_rows, longest = _measure(benign, seed)
        measured = np.where(counts <= longest, np.maximum(measured, of_rows), measured)
    measured = np.minimum(np.maximum.accumulate(measured), ceilings)
    # Beyond the measurable a quantile is only the worst window seen so far, so levels climb to their ceilings.
    climbed = np.log(counts / measurable).clip(0) / np.log(counts[-1] / measurable)
    levels = (measured + climbed * (ceilings - measured)).clip(
        np.minimum(lowest, ceilings[0].clip(_LOWEST_LEVEL))
    )
    return [
        Level(count, round(flag, 3), round(max(block, flag + _LEAST_GAP), 3))
        for count, (flag, block) in zip(_WINDOW_COUNTS.tolist(), levels.tolist(), strict=True)
    ]


def sure_level(attacks: list[float]) -> float:
    """Return the logit that most known attacks reach."""
    return round(float(np.quantile(attacks, 1 - _SURE_SHARE)), 3)


def _measure(benign: list[list[float]], seed: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the logits that give the two rates at each length, and the longest texts that can show each rate.

    Few rows are long, so a text of n windows is simulated by the first n windows of a row and of random
    rows after it. That keeps a text's windows together, as their false alarms are.
    """
    rng = random.Random(seed)
    texts = [text for _ in range(_SHUFFLES) for text in rng.sample(benign, len(benign)) if text]
    stream = np.concatenate(texts)
    starts = np.cumsum([0, *map(len, texts[:-1])])
    highest = ([stream[start : start + count].max() for start in starts] for count in _WINDOW_COUNTS)
    logits = np.array([np.quantile(each, 1 - _RATES) for each in highest])
    return logits, np.clip(_RATES * sum(map(len, benign)), 1, _WINDOW_COUNTS[-1] - 1)
