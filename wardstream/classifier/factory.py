"""A user's own detector, named as `package.module:factory`."""

import importlib
import threading
from collections.abc import Sequence

from wardstream.classifier.detector import DetectorError, Scan, describe
from wardstream.classifier.stopping import stop_if_unwanted


def is_factory_spec(model: str) -> bool:
    """Say whether `model` has the form `package.module:factory`."""
    module, _, factory = model.partition(":")
    return all(part.isidentifier() for part in [*module.split("."), factory])


class FactoryDetector:
    """Adapts an object with `score(texts, *, from_tool)`."""

    def __init__(self, spec: str) -> None:
        self.name = spec
        module, _, factory = spec.partition(":")
        try:
            self._scorer = getattr(importlib.import_module(module), factory)()
        except Exception as error:
            raise DetectorError(f"cannot load the detector {spec}: {describe(error)}") from error
        if not callable(getattr(self._scorer, "score", None)):
            raise DetectorError(f"{spec} must return an object with a score(texts, *, from_tool) method")
        # The factory contract does not ask for thread safety, and many model wrappers lack it.
        self._lock = threading.Lock()

    def scan(self, texts: Sequence[str], *, from_tool: bool) -> Sequence[Scan]:
        """Score whole texts. The scorer says nothing of where it looked, so there is no span."""
        if not texts:
            return []
        with self._lock:
            stop_if_unwanted()
            scans = [Scan(float(score), None) for score in self._scorer.score(texts, from_tool=from_tool)]
        if len(scans) != len(texts):
            raise DetectorError(f"{self.name} gave {len(scans)} scores for {len(texts)} texts")
        return scans
