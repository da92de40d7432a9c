"""Choosing the calibration's levels from the logits of texts that training never saw."""

import random

import numpy as np

from wardstream.classifier.calibration import BLOCK_RATE, FLAG_RATE, Level

_WINDOW_COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
_SHUFFLES = 20
# Logits saturate, so levels that rose without end would let padding hide any attack. They stop where
# these shares of known attacks, on both channels together, still reach them.
_FLAGGED_AT_ANY_LENGTH = 0.75
_BLOCKED_AT_ANY_LENGTH = 0.5
# However easy the held-out rows are, what the network itself takes for benign is not flagged.
_LOWEST_LEVEL = 0.0
_LEAST_GAP = 0.1


def fit_levels(benign: list[list[float]], attacks: list[float], seed: int) -> list[Level]:
    """Fit one channel, given each benign text's window logits and each attack's highest logit.

    Few rows are long, so a text of n windows is simulated by the first n windows of a row and of random
    rows after it. That keeps a text's windows together, as their false alarms are.
    """
    rng = random.Random(seed)
    texts = [text for _ in range(_SHUFFLES) for text in rng.sample(benign, len(benign)) if text]
    stream = np.concatenate(texts)
    starts = np.cumsum([0, *map(len, texts[:-1])])
    ceilings = np.quantile(attacks, [1 - _FLAGGED_AT_ANY_LENGTH, 1 - _BLOCKED_AT_ANY_LENGTH])
    rates = np.array([FLAG_RATE, BLOCK_RATE])
    # The longest texts whose false alarms these windows are enough to count.
    measurable = np.clip(rates * sum(map(len, benign)), 1, _WINDOW_COUNTS[-1] - 1)
    levels = []
    for count in _WINDOW_COUNTS:
        highest = [stream[start : start + count].max() for start in starts]
        measured = np.minimum(np.quantile(highest, 1 - rates), ceilings)
        # Beyond them a quantile is only the worst window seen so far, so levels climb to their ceilings.
        climbed = np.log(count / measurable).clip(0) / np.log(_WINDOW_COUNTS[-1] / measurable)
        flag, block = (measured + climbed * (ceilings - measured)).clip(_LOWEST_LEVEL).tolist()
        levels.append(Level(count, round(flag, 3), round(max(block, flag + _LEAST_GAP), 3)))
    return levels
