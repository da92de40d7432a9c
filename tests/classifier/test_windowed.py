"""What every windowed back end shares, on a model whose answers are known."""

import re

import pytest

from wardstream.classifier import DetectorError, Scan, windowed
from wardstream.classifier.windowed import Judgement, WindowedDetector
from wardstream.classifier.wordpiece import Token


class Numbers:
    """Each word is a window, and a number of thousandths."""

    name = "numbers"

    def __init__(self):
        self.judged = 0

    def windows(self, text):
        return ([Token(float(word[0]), *word.span())] for word in re.finditer(r"\S+", text))

    def judge(self, windows, *, from_tool):
        self.judged += len(windows)
        return [Judgement(token.id + from_tool, (token.start, token.end)) for (token,) in windows]

    def score(self, logit, windows, *, from_tool):
        return logit / 1000


def test_each_text_gets_its_own_worst_window_in_original_offsets():
    texts = ["1 " * 200 + "7 2", "", "\u200b\u200b3 \\u0039 4"]
    scans = WindowedDetector(Numbers()).scan(texts, from_tool=False)
    assert scans == [Scan(0.007, (400, 401)), Scan(0.0, None), Scan(0.009, (4, 10))]


@pytest.mark.parametrize("text", ["nan 1", "1 nan", "-inf"])
def test_a_logit_that_is_no_number_is_an_error_every_time(text):
    detector = WindowedDetector(Numbers())
    for _ in range(2):
        with pytest.raises(DetectorError, match="numbers gave"):
            detector.scan([text], from_tool=False)


def test_a_repeated_text_is_read_once_for_each_channel():
    detector = WindowedDetector(model := Numbers())
    scores = [
        scan.score for tool in (False, True, False) for scan in detector.scan(["5", "5"], from_tool=tool)
    ]
    assert scores == [0.005, 0.005, 0.006, 0.006, 0.005, 0.005]
    assert model.judged == 2


def test_the_cache_drops_the_text_unused_for_longest(monkeypatch):
    monkeypatch.setattr(windowed, "CACHED_SCANS", 2)
    detector, judged = WindowedDetector(model := Numbers()), []
    for text in "121312":
        detector.scan([text], from_tool=False)
        judged.append(model.judged)
    assert judged == [1, 2, 2, 3, 3, 4]
