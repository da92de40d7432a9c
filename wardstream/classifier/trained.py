"""The back end for a folder written by `wardstream detector train`, such as the built-in model."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from wardstream.classifier.calibration import CALIBRATION_FILE, Calibration
from wardstream.classifier.detector import DetectorError, describe
from wardstream.classifier.encoder import SCREEN_FILE, WEIGHTS_FILE
from wardstream.classifier.opinions import SECOND_FILES, Opinion, Opinions, Shares
from wardstream.classifier.windowed import Judgement, Window
from wardstream.classifier.windows import windows
from wardstream.classifier.wordpiece import GLOSSARY_FILE, VOCABULARY_FILE, WordPiece

# Each of them can change a score, so the name in the audit trail covers them all.
MODEL_FILES = (CALIBRATION_FILE, GLOSSARY_FILE, WEIGHTS_FILE, SCREEN_FILE, VOCABULARY_FILE)


class TrainedModel:
    """One or two small BERTs in int8, with calibrated scores."""

    def __init__(self, folder: Path, *, family: str) -> None:
        try:
            self._calibration = Calibration.load(folder / CALIBRATION_FILE)
            shares = Shares(*self._calibration.second_shares)
            files = MODEL_FILES + SECOND_FILES if any(shares) else MODEL_FILES
            self.name = f"{family}-{_digest(folder, files)[:8]}"
            self._tokenizer = WordPiece(folder)
            self._opinions = Opinions(folder, shares)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise DetectorError(
                f"{folder} is not a folder written by `wardstream detector train`: {describe(error)}"
            ) from error

    def windows(self, text: str) -> Iterator[Window]:
        return windows(self._tokenizer.tokens(text))

    def judge(self, windows: Sequence[Window], *, from_tool: bool) -> Sequence[Judgement]:
        framed = [self._tokenizer.frame([token.id for token in window]) for window in windows]
        opinions = self._opinions.on(framed, from_tool=from_tool, cleared_below=self._calibration.screen)
        return [_judgement(window, each) for window, each in zip(windows, opinions, strict=True)]

    def score(self, logit: float, windows: int, *, from_tool: bool) -> float:
        return self._calibration.score(logit, windows, from_tool=from_tool)


def _judgement(window: Window, opinion: Opinion) -> Judgement:
    logit, is_marked = opinion.logit, opinion.marking[1:-1] > 0
    if not is_marked.any():
        return Judgement(logit, (window[0].start, window[-1].end))
    runs = np.flatnonzero(np.diff(is_marked, prepend=False, append=False)).reshape(-1, 2)
    marked = [(window[first].start, window[past - 1].end) for first, past in runs]
    return Judgement(logit, (marked[0][0], marked[-1][1]), marked)


def _digest(folder: Path, names: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for name in sorted(names):
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()
