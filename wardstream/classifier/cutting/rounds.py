"""Cut, scan the remainder, and cut again, with bounded work.

The threshold depends on the policy and the sender, which are not known here. So each round is kept with its score,
and the rules take the first that passes.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from wardstream.classifier.calibration import FLAG_SCORE
from wardstream.classifier.cutting.layout import sentences_of
from wardstream.classifier.cutting.locating import Run, by_halving, marked
from wardstream.classifier.cutting.widening import passages
from wardstream.classifier.detector import Detector, DetectorError, Scan
from wardstream.classifier.stopping import stop_if_unwanted
from wardstream.topics import limits
from wardstream.topics.cuts import NOTICE, remainder, within
from wardstream.topics.reading import Cut
from wardstream.topics.spans import Span, blanked, merged

LOWEST_SCORE = 0.25
"""Half of the lowest default threshold. A text that scores less is not worth the work."""
ROUNDS = 3
MOST_PASSAGES = 128
MOST_SENTENCES = 100_000
MOST_SCANS = 128
MOST_CHARACTERS = limits.TEXT_SIZE + MOST_PASSAGES * len(NOTICE)
"""In all the scans after the first: enough to read the longest text once more."""

_BLOCK_SHARE = 0.5


def cut(text: str, scan: Scan, detector: Detector, *, from_tool: bool) -> Iterator[Cut]:
    """Each removes more than the one before, and leaves something to read."""
    cutting = _Cutting(text, detector, from_tool)
    for _ in range(ROUNDS):
        if not cutting.remove_more(scan) or not (scans := cutting.scan([remainder(text, cutting.removed)])):
            return
        (scan,) = scans
        yield Cut(cutting.removed, float(scan.score))
        if scan.score < LOWEST_SCORE:
            return


class _Cutting:
    def __init__(self, text: str, detector: Detector, from_tool: bool) -> None:
        self._text, self._detector, self._from_tool = text, detector, from_tool
        self._sentences = list(islice(sentences_of(text), MOST_SENTENCES + 1))
        self._scans_left, self._characters_left = MOST_SCANS, MOST_CHARACTERS
        self.removed: list[Span] = []

    def remove_more(self, scan: Scan) -> bool:
        """`scan` is of the remainder so far. False if there is no new cut that is worth a scan."""
        if not 0 < len(self._sentences) <= MOST_SENTENCES:
            return False
        before, self.removed = self.removed, merged([*self.removed, *self._passages(scan)])
        return self.removed != before and len(self.removed) <= MOST_PASSAGES and self._is_anything_left()

    def scan(self, texts: Sequence[str], *, keeping_enough: bool = False) -> Sequence[Scan] | None:
        """None if it is more than the work that is left. `keeping_enough` leaves work for the remainder's scan."""
        size = sum(map(len, texts))
        spare = len(self._text) + MOST_PASSAGES * len(NOTICE) if keeping_enough else 0
        if len(texts) + keeping_enough > self._scans_left or size + spare > self._characters_left:
            return None
        self._scans_left -= len(texts)
        self._characters_left -= size
        stop_if_unwanted()
        scans = self._detector.scan(texts, from_tool=self._from_tool)
        if len(scans) != len(texts) or not all(0 <= scan.score <= 1 for scan in scans):
            raise DetectorError(f"{self._detector.name} gave no valid score for a part of a text")
        return scans

    def _is_anything_left(self) -> bool:
        """A word or a number. The names of fields are not enough."""
        kept = blanked(self._text, self.removed, " ")
        return any(map(str.isdigit, kept)) or any(
            any(map(str.isalpha, kept[one.start : one.end])) for one in self._sentences
        )

    def _passages(self, scan: Scan) -> list[Span]:
        text, sentences, level = self._text, self._sentences, min(scan.score, FLAG_SCORE)
        suspects = [(self._as_sent(one.start), self._as_sent(one.end), one.score) for one in scan.suspects]
        if blamed := marked(sentences, ((start, end) for start, end, score in suspects if score >= level)):
            doubtful = marked(sentences, ((start, end) for start, end, _ in suspects))
            return passages(text, sentences, blamed, doubtful, _BLOCK_SHARE)
        # A score says nothing of the sentences next to the one that earned it, so its whole block goes.
        return passages(text, sentences, by_halving(len(sentences), self._score, level), set(), 0)

    def _score(self, runs: Sequence[Run]) -> list[float] | None:
        spans = [(self._sentences[run[0]].start, self._sentences[run[-1]].end) for run in runs]
        texts = [remainder(self._text[start:end], within(self.removed, start, end)) for start, end in spans]
        scans = self.scan(texts, keeping_enough=True)
        return None if scans is None else [scan.score for scan in scans]

    def _as_sent(self, offset: int) -> int:
        """From an offset in the remainder."""
        for start, end in self.removed:
            if offset <= start:
                break
            offset = max(offset + end - start - len(NOTICE), end)
        return offset
