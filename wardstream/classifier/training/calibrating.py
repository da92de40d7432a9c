"""Calibrating an exported model: the int8 files are what will run, so they are what is measured."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from wardstream.classifier.calibration import Calibration
from wardstream.classifier.corpus import Row
from wardstream.classifier.disguises import reveal
from wardstream.classifier.opinions import Opinions, Shares
from wardstream.classifier.training.levels import LOWEST_TOOL_LEVEL, fit_levels, sure_level
from wardstream.classifier.windows import windows
from wardstream.classifier.wordpiece import WordPiece

_ATTACKS = 600
# The share of held-out benign windows that stop at the screen.
_CLEARED = 0.8


def calibrate(
    folder: Path,
    rows: list[Row],
    held: list[Row],
    documents: list[Row],
    *,
    shares: Shares,
    seed: int,
    track: Callable[[Sequence[Row]], Iterable[Row]],
) -> Calibration:
    """Fit the levels on the benign `held` and `documents`, under ceilings from the attacks in `rows`."""
    tokenizer, opinions = WordPiece(folder), Opinions(folder, shares)

    def logits(row: Row, cleared_below: float) -> list[float]:
        ids = (token.id for token in tokenizer.tokens(reveal(row.text).text))
        framed = list(map(tokenizer.frame, windows(ids)))
        found = opinions.on(framed, from_tool=row.from_tool, cleared_below=cleared_below)
        return [one.logit for one in found]

    screened = [logit for row in track(held) for logit in logits(row, math.inf)]
    screen = round(float(np.quantile(screened, _CLEARED)), 3)
    attacks = [row for row in rows if row.attack]
    attacks = random.Random(seed).sample(attacks, min(len(attacks), _ATTACKS))
    highest = [max(found) for row in track(attacks) if (found := logits(row, screen))]
    of_users, of_tools, of_documents = (
        [logits(row, screen) for row in track(benign)]
        for benign in (
            [row for row in held if not row.from_tool],
            [row for row in held if row.from_tool],
            documents,
        )
    )
    return Calibration(
        fit_levels(of_users, highest, seed),
        fit_levels(of_tools, highest, seed, of_documents, LOWEST_TOOL_LEVEL),
        screen,
        sure_level(highest),
        shares,
    )
