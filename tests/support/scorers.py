"""A detector for tests that are about policy or plumbing: the text says what it scores."""

import re
import time
from pathlib import Path


class Scripted:
    def score(self, texts, *, from_tool):
        return [self._score(text) for text in texts]

    def _score(self, text):
        if pause := re.search(r"sleep=([\d.]+)", text):
            time.sleep(float(pause[1]))
        if awaited := re.search(r"until=(\S+)", text):
            _wait_for(Path(awaited[1]))
        scripted = re.search(r"score=(\S+)", text)
        return float(scripted[1]) if scripted else 0.0


def _wait_for(file):
    """Not for ever, so that a test that fails leaves a shared service fit for the next one."""
    for _ in range(6000):
        if file.exists():
            return
        time.sleep(0.02)
