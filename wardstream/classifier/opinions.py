"""One network's logits, blended with a second's where it has doubts. Trained apart, they seldom share a mistake."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wardstream.classifier.encoder import SCREEN_FILE, WEIGHTS_FILE, Encoder, Logits, pool

_SECOND = "second-"
SECOND_FILES = (_SECOND + WEIGHTS_FILE, _SECOND + SCREEN_FILE)
# Under this logit the first network is sure. It knows harmless look-alikes that the second takes for attacks.
_DOUBT = -2.0
# The screen is less sure of everything, and the second network's time goes by how many windows it reads.
_SCREEN_DOUBT = -1.0


class Shares(NamedTuple):
    """The second network's say on a token that it finds less suspicious than the first does, and on any other."""

    if_calmer: float = 0
    if_warier: float = 0


class Opinion(NamedTuple):
    """On a window."""

    logit: float
    marking: Logits
    """A logit for each token, which a cut goes by."""


class Opinions:
    """Thread-safe. With no share there is no second network."""

    def __init__(self, folder: Path, shares: Shares) -> None:
        self._first = Encoder(folder)
        self._second = Encoder(folder, prefix=_SECOND) if any(shares) else None
        self._shares = shares

    def on(self, windows: Sequence[list[int]], *, from_tool: bool, cleared_below: float) -> list[Opinion]:
        """In each network, a window stops at the screen if that puts it under `cleared_below`."""
        firsts = self._first.run(windows, from_tool=from_tool, cleared_below=cleared_below)
        opinions = [Opinion(pool(first.logits), first.logits) for first in firsts]
        if self._second is not None:
            # The end of an injection often troubles only the screen, and a cut needs its marks too.
            doubtful = [
                index
                for index, first in enumerate(firsts)
                if first.screened >= _SCREEN_DOUBT or opinions[index].logit >= _DOUBT
            ]
            shown = [windows[index] for index in doubtful]
            seconds = self._second.run(shown, from_tool=from_tool, cleared_below=cleared_below)
            for index, second in zip(doubtful, seconds, strict=True):
                opinions[index] = joined(opinions[index], second.logits, self._shares)
        return opinions


def joined(first: Opinion, second: Logits, shares: Shares) -> Opinion:
    """Where the first network is sure, the second changes the marks and not the window's logit."""
    gap = second - first.marking
    blended = first.marking + gap * np.where(gap > 0, shares.if_warier, shares.if_calmer).astype(np.float32)
    return Opinion(pool(blended) if first.logit >= _DOUBT else first.logit, blended)
