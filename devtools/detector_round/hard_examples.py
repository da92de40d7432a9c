"""A draw that dwells on a model's mistakes. After hours of training, most random windows teach nothing."""

import random
from collections.abc import Sequence
from pathlib import Path

from wardstream.classifier.calibration import CALIBRATION_FILE, Calibration
from wardstream.classifier.encoder import Encoder, pool
from wardstream.classifier.training.examples import Example, Examples
from wardstream.classifier.wordpiece import WordPiece

_PAIRS_TRIED, _BENIGN_TRIED = 5000, 30_000
_HARD_PAIR_SHARE, _HARD_BENIGN_SHARE = 0.45, 0.4
# Logits beyond these are right by a safe margin.
_SURE_ATTACK, _SURE_TWIN, _SURE_BENIGN = 3.0, -2.0, -3.4


class HardExamples:
    """Stands in for `Examples`. The corpus's attacks are drawn as ever, since the hardest of them are mislabelled."""

    def __init__(self, examples: Examples, model: Path, rng: random.Random) -> None:
        self._examples, self._rng, self.attack = examples, rng, examples.attack
        pairs = [examples.pair() for _ in range(_PAIRS_TRIED)]
        benign = [examples.benign() for _ in range(_BENIGN_TRIED)]
        logits = _logits(model, [*(window for pair in pairs for window in pair), *benign])
        self._pairs = [
            (attack, twin)
            for attack, twin in pairs
            if logits[id(attack)] < _SURE_ATTACK or logits[id(twin)] > _SURE_TWIN
        ]
        self._benign = [window for window in benign if logits[id(window)] > _SURE_BENIGN]

    def pair(self) -> tuple[Example, Example]:
        is_hard = self._rng.random() < _HARD_PAIR_SHARE
        return self._rng.choice(self._pairs) if is_hard else self._examples.pair()

    def benign(self) -> Example:
        is_hard = self._rng.random() < _HARD_BENIGN_SHARE
        return self._rng.choice(self._benign) if is_hard else self._examples.benign()


def _logits(model: Path, windows: Sequence[Example]) -> dict[int, float]:
    """Return the first network's logit for each window, by its `id`."""
    tokenizer, encoder = WordPiece(model), Encoder(model)
    screen = Calibration.load(model / CALIBRATION_FILE).screen
    logits = {}
    for from_tool in (False, True):
        part = [window for window in windows if window.from_tool == from_tool]
        framed = [tokenizer.frame(window.ids) for window in part]
        readings = encoder.run(framed, from_tool=from_tool, cleared_below=screen)
        logits |= {id(window): pool(reading.logits) for window, reading in zip(part, readings, strict=True)}
    return logits
