"""Choosing the calibration's levels from the logits of benign texts that training never saw."""

import random

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wardstream.classifier.calibration import Level

_FLAG_RATE = 0.01
_BLOCK_RATE = 0.002
_WINDOW_COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_SHUFFLES = 20
# Logits saturate, so levels that rose without end would let padding hide any attack. They stop where
# these shares of known attacks still reach them.
_FLAGGED_AT_ANY_LENGTH = 0.75
_BLOCKED_AT_ANY_LENGTH = 0.5
_LEAST_GAP = 0.1


def fit_levels(benign: list[list[float]], attacks: list[float], seed: int) -> list[Level]:
    """Fit one channel, given each benign text's window logits and each attack's highest logit.

    Few rows are long, so a text of n windows is simulated by n consecutive windows of shuffled texts.
    That keeps a text's windows together, as their false alarms are.
    """
    rng = random.Random(seed)
    stream = np.concatenate([text for _ in range(_SHUFFLES) for text in rng.sample(benign, len(benign))])
    ceilings = np.quantile(attacks, [1 - _FLAGGED_AT_ANY_LENGTH, 1 - _BLOCKED_AT_ANY_LENGTH])
    levels = []
    for count in _WINDOW_COUNTS:
        highest = sliding_window_view(stream, min(count, len(stream))).max(axis=1)
        flag, block = np.minimum(np.quantile(highest, [1 - _FLAG_RATE, 1 - _BLOCK_RATE]), ceilings).tolist()
        levels.append(Level(count, round(flag, 3), round(max(block, flag + _LEAST_GAP), 3)))
    return levels
