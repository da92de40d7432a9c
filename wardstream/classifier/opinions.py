"""One network's logits, blended with a second's where it has doubts. Trained apart, they seldom share a false alarm."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wardstream.classifier.encoder import SCREEN_FILE, WEIGHTS_FILE, Encoder, Logits, pool

_SECOND = "second-"
SECOND_FILES = (_SECOND + WEIGHTS_FILE, _SECOND + SCREEN_FILE)


class Opinion(NamedTuple):
    """On each token of a window."""

    blended: Logits
    marking: Logits
    """What a cut goes by. Where the second network sees an attack, it finds the edges better."""


class Opinions:
    """Thread-safe. With a `second_share` of 0 there is no second network."""

    def __init__(self, folder: Path, second_share: float) -> None:
        self._first = Encoder(folder)
        self._second = Encoder(folder, prefix=_SECOND) if second_share else None
        self._share = np.float32(second_share)

    def on(self, windows: Sequence[list[int]], *, from_tool: bool, cleared_below: float) -> list[Opinion]:
        """A window that the first network puts under `cleared_below` is not shown to the second."""
        firsts = self._first.run(windows, from_tool=from_tool, cleared_below=cleared_below)
        opinions = [Opinion(logits, logits) for logits in firsts]
        if self._second is not None:
            doubtful = [index for index, logits in enumerate(firsts) if pool(logits) >= cleared_below]
            shown = [windows[index] for index in doubtful]
            seconds = self._second.run(shown, from_tool=from_tool, cleared_below=cleared_below)
            for index, second in zip(doubtful, seconds, strict=True):
                blended = firsts[index] + self._share * (second - firsts[index])
                opinions[index] = Opinion(blended, second if pool(second) > 0 else blended)
        return opinions
