"""A detector for tests that are about policy or plumbing: the text says what it scores."""

import re
import time


class Scripted:
    def score(self, texts, *, from_tool):
        return [self._score(text) for text in texts]

    def _score(self, text):
        if pause := re.search(r"sleep=([\d.]+)", text):
            time.sleep(float(pause[1]))
        scripted = re.search(r"score=(\S+)", text)
        return float(scripted[1]) if scripted else 0.0
