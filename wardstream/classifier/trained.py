"""The back end for a folder written by `wardstream detector train`, such as the built-in model."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from wardstream.classifier.calibration import CALIBRATION_FILE, Calibration
from wardstream.classifier.detector import DetectorError, describe
from wardstream.classifier.encoder import SCREEN_FILE, WEIGHTS_FILE, Encoder, Logits, pool
from wardstream.classifier.windowed import Judgement, Window
from wardstream.classifier.windows import windows
from wardstream.classifier.wordpiece import GLOSSARY_FILE, VOCABULARY_FILE, WordPiece

# Each of them can change a score, so the name in the audit trail covers them all.
MODEL_FILES = (CALIBRATION_FILE, GLOSSARY_FILE, WEIGHTS_FILE, SCREEN_FILE, VOCABULARY_FILE)


class TrainedModel:
    """A small BERT in int8, with calibrated scores."""

    def __init__(self, folder: Path, *, family: str) -> None:
        try:
            self.name = f"{family}-{_digest(folder)[:8]}"
            self._calibration = Calibration.load(folder / CALIBRATION_FILE)
            self._tokenizer = WordPiece(folder)
            self._encoder = Encoder(folder)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise DetectorError(
                f"{folder} is not a folder written by `wardstream detector train`: {describe(error)}"
            ) from error

    def windows(self, text: str) -> Iterator[Window]:
        return windows(self._tokenizer.tokens(text))

    def judge(self, windows: Sequence[Window], *, from_tool: bool) -> Sequence[Judgement]:
        framed = [self._tokenizer.frame([token.id for token in window]) for window in windows]
        logits = self._encoder.run(framed, from_tool=from_tool, cleared_below=self._calibration.screen)
        return [_judgement(window, each) for window, each in zip(windows, logits, strict=True)]

    def score(self, logit: float, windows: int, *, from_tool: bool) -> float:
        return self._calibration.score(logit, windows, from_tool=from_tool)


def _judgement(window: Window, logits: Logits) -> Judgement:
    is_marked = logits[1:-1] > 0
    if not is_marked.any():
        return Judgement(pool(logits), (window[0].start, window[-1].end))
    runs = np.flatnonzero(np.diff(is_marked, prepend=False, append=False)).reshape(-1, 2)
    marked = [(window[first].start, window[past - 1].end) for first, past in runs]
    return Judgement(pool(logits), (marked[0][0], marked[-1][1]), marked)


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in MODEL_FILES:
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()
