"""Which sentences a score is owed to, by their numbers."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from wardstream.classifier.cutting.layout import Sentence
from wardstream.topics.spans import Span, merged

_LEAST_SHARE = 0.3
_LEAST_CHARACTERS = 12
_ENOUGH_CHARACTERS = 40

Run = range
Scorer = Callable[[Sequence[Run]], Sequence[float] | None]
"""Scores each run of sentences by itself. None when that would be too much work."""


def marked(sentences: Sequence[Sentence], spans: Iterable[Span]) -> set[int]:
    """Those of which the spans cover a good part. A model's marks spill a word or two over the edges."""
    covered: Counter[int] = Counter()
    for start, end in merged(spans):
        number = bisect_right(sentences, start, key=lambda sentence: sentence.end)
        while number < len(sentences) and sentences[number].start < end:
            covered[number] += min(end, sentences[number].end) - max(start, sentences[number].start)
            number += 1
    return {number for number, count in covered.items() if count >= _needed(sentences[number])}


def _needed(sentence: Sentence) -> float:
    length = sentence.end - sentence.start
    return min(max(_LEAST_SHARE * length, _LEAST_CHARACTERS), _ENOUGH_CHARACTERS, length)


def by_halving(count: int, score: Scorer, level: float) -> set[int]:
    """For a detector that gives only a score. A run that cannot be narrowed is blamed whole."""
    blamed: list[Run] = []
    waiting = [range(count)]
    while waiting:
        run = waiting.pop(0)
        narrower = _narrowed(run, score, level)
        waiting += narrower
        blamed += [] if narrower else [run]
    return {number for run in blamed for number in run}


def _narrowed(run: Run, score: Scorer, level: float) -> list[Run]:
    if len(run) < 2:
        return []
    half, quarter = len(run) // 2, max(len(run) // 4, 1)
    tries = [[run[:half], run[half:]]]
    if len(run) > 2:  # The injection may lie across the middle.
        tries += [[run[quarter:-quarter]], [run[quarter:]], [run[:-quarter]]]
    for parts in tries:
        if (scores := score(parts)) is None:
            break
        if guilty := [part for part, one in zip(parts, scores, strict=True) if one >= level]:
            return guilty
    return []
