"""The built-in detector: a text scores as its most suspicious window does."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path

from wardstream.classifier.calibration import CALIBRATION_FILE, Calibration
from wardstream.classifier.detector import DetectorError, Scan
from wardstream.classifier.encoder import VOCABULARY_FILE, WEIGHTS_FILE, Encoder, ScoredWindow

# Each of them can change a score, so the name in the audit trail covers them all.
_MODEL_FILES = (WEIGHTS_FILE, VOCABULARY_FILE, CALIBRATION_FILE)


class WindowedDetector:
    """Runs a folder written by `wardstream detector train`."""

    def __init__(self, folder: Path, *, family: str) -> None:
        try:
            self.name = f"{family}-{_digest(folder)[:8]}"
            self._calibration = Calibration.load(folder / CALIBRATION_FILE)
            self._encoder = Encoder(folder)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise DetectorError(
                f"{folder} is not a folder written by `wardstream detector train`: {cause}"
            ) from error

    def scan(self, texts: Sequence[str], *, from_tool: bool) -> Sequence[Scan]:
        """Scan each text whole. One with nothing to read scores 0 and has no span."""
        return [self._scan_text(text, from_tool) for text in texts]

    def _scan_text(self, text: str, from_tool: bool) -> Scan:
        worst: ScoredWindow | None = None
        count = 0
        for window in self._encoder.score_windows(text, from_tool=from_tool):
            # NaN loses every comparison, so it would pass for a harmless window.
            if math.isnan(window.logit):
                raise DetectorError(f"{self.name} gave NaN")
            if worst is None or window.logit > worst.logit:
                worst = window
            count += 1
        if worst is None:
            return Scan(0.0, None)
        return Scan(self._calibration.score(worst.logit, count, from_tool=from_tool), worst.span)


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in _MODEL_FILES:
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()
