"""The exported network, run by ONNX Runtime: a logit for each window of a text."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from wardstream.classifier.windows import windows
from wardstream.classifier.wordpiece import WordPiece

WEIGHTS_FILE = "model.onnx"
VOCABULARY_FILE = "vocab.txt"


class ScoredWindow(NamedTuple):
    """The network's output for one window, and the window's character offsets."""

    logit: float
    span: tuple[int, int]


class Encoder:
    """Thread-safe. ONNX Runtime releases the GIL while it runs."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = WordPiece(folder / VOCABULARY_FILE)
        options = onnxruntime.SessionOptions()
        # Work stays on the calling thread, so there is no pool to spin between calls.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            folder / WEIGHTS_FILE, options, providers=["CPUExecutionProvider"]
        )

    def score_windows(self, text: str, *, from_tool: bool) -> Iterator[ScoredWindow]:
        """Yield each window's logit, in order. A text with no tokens has no windows."""
        channels = np.array([from_tool], dtype=np.int64)
        # One window a run: int8 activations are scaled by the range of the whole input, so in a batch
        # a window's logit would move with its neighbours and their padding.
        for window in windows(self._tokenizer.tokens(text)):
            ids = np.array([self._tokenizer.frame(window)], dtype=np.int64)
            (logits,) = self._session.run(None, {"ids": ids, "channels": channels})
            yield ScoredWindow(float(logits[0]), (window[0].start, window[-1].end))
