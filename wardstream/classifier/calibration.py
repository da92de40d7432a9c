"""From a text's highest logit to a score that means the same at any length and on either channel."""

import json
import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

CALIBRATION_FILE = "calibration.json"
FLAG_SCORE = 0.5
BLOCK_SCORE = 0.82
# The shares of benign texts that should reach them.
FLAG_RATE = 0.01
BLOCK_RATE = 0.002
SURE_SCORE = 0.97
"""The highest threshold that any sender has by default."""
_BLOCK_LOG_ODDS = math.log(BLOCK_SCORE / (1 - BLOCK_SCORE))
_SURE_LOG_ODDS = math.log(SURE_SCORE / (1 - SURE_SCORE))


class Level(NamedTuple):
    """The logits that score `FLAG_SCORE` and `BLOCK_SCORE` in a text of so many windows."""

    windows: int
    flag: float
    block: float


@dataclass(frozen=True)
class Calibration:
    """Levels for each channel, by rising window count. More windows are more chances of a false alarm."""

    user: list[Level]
    tool: list[Level]
    screen: float
    """A window whose logit after the first layers is below this goes no further."""
    sure: float | None = None
    """A logit that scores at least `SURE_SCORE`. Logits saturate, and by themselves might never get there."""
    second_shares: tuple[float, float] = (0, 0)
    """A second network's say in the logits that these levels were fitted on: where it is calmer, and warier."""

    def __post_init__(self) -> None:
        if not math.isfinite(self.screen + (self.sure or 0)):
            raise ValueError("the levels `screen` and `sure` must be numbers")
        if len(self.second_shares) != 2 or not all(0 <= share < 1 for share in self.second_shares):
            raise ValueError("`second_shares` must be two numbers from 0 to under 1")
        for levels in (self.user, self.tool):
            counts = [level.windows for level in levels]
            if counts[:1] != [1] or counts != sorted(set(counts)):
                raise ValueError("window counts must rise from 1")
            if not all(-math.inf < level.flag < level.block < math.inf for level in levels):
                raise ValueError("each block level must be above its flag level")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        saved = json.loads(path.read_bytes())
        user, tool = ([Level(**level) for level in saved[name]] for name in ("user", "tool"))
        return cls(user, tool, saved["screen"], saved.get("sure"), tuple(saved.get("second_shares", (0, 0))))

    def save(self, path: Path) -> None:
        """Write the levels as JSON."""
        user, tool = ([level._asdict() for level in levels] for levels in (self.user, self.tool))
        saved = vars(self) | {"user": user, "tool": tool}
        path.write_text(json.dumps(saved, indent=1) + "\n", encoding="ascii")

    def score(self, logit: float, windows: int, *, from_tool: bool) -> float:
        """Shift the logit so that the two levels give their scores, and return its logistic."""
        _, flag, block = _interpolate(self.tool if from_tool else self.user, windows)
        # Only the stretch between the levels is rescaled. It can be narrow, and its slope would
        # flatten every other score to 0 or 1.
        between = min(max(logit, flag), block)
        log_odds = _BLOCK_LOG_ODDS * (between - flag) / (block - flag) + (logit - between)
        if self.sure is not None and min(logit, self.sure) > block:
            shortfall = max(_SURE_LOG_ODDS - _BLOCK_LOG_ODDS - (self.sure - block), 0)
            log_odds += shortfall * (min(logit, self.sure) - block) / (self.sure - block)
        return logistic(log_odds)


def logistic(log_odds: float) -> float:
    """Return the probability, in a form that cannot overflow."""
    return (1 + math.tanh(log_odds / 2)) / 2


def _interpolate(levels: list[Level], windows: int) -> Level:
    for low, high in pairwise(levels):
        if windows < high.windows:
            share = math.log(windows / low.windows) / math.log(high.windows / low.windows)
            flag = low.flag + share * (high.flag - low.flag)
            return Level(windows, flag, low.block + share * (high.block - low.block))
    return levels[-1]
