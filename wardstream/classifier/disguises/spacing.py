"""Letters that are spaced out, and words that are run together."""

import math
import re
from collections import Counter
from functools import cache

from wardstream.classifier.detector import BUILTIN_FOLDER
from wardstream.classifier.disguises.rewriting import Rewritten
from wardstream.classifier.wordpiece import read_vocabulary

_GAP = re.compile(r"[\W_]{1,8}+")
_SPACED = re.compile(rf"(?<![^\W_])(?<!\w')[a-zA-Z](?:{_GAP.pattern}[a-zA-Z0-9](?![^\W_])){{3,}}+")
_LETTERS = re.compile("[a-zA-Z]+")
_LONGEST_WORD = 16
_STRAY_LETTER_COST = 14.0


def undo_spacing(text: Rewritten) -> None:
    """Join four or more single letters in a row into words."""
    text.replace(_SPACED, lambda match: _join(match[0]))


def split_words(letters: str) -> str:
    """Put spaces into a run of ASCII letters where they give the likeliest English words."""
    costs, lower = _word_costs(), letters.lower()
    best, starts = [0.0], [0]
    for end in range(1, len(lower) + 1):
        cost, start = best[-1] + _STRAY_LETTER_COST, end - 1
        for first in range(max(end - _LONGEST_WORD, 0), end):
            if (word := costs.get(lower[first:end])) is not None and best[first] + word < cost:
                cost, start = best[first] + word, first
        best.append(cost)
        starts.append(start)
    words, end = [], len(letters)
    while end:
        words.append(letters[starts[end] : end])
        end = starts[end]
    return " ".join(reversed(words))


def _join(spaced: str) -> str:
    # The commonest gap is the one inside words. Any other is kept, as a space or punctuation.
    ((inner, _),) = Counter(gap[0] for gap in _GAP.finditer(spaced)).most_common(1)
    joined = _GAP.sub(lambda gap: "" if gap[0] == inner else gap[0].replace(inner, " "), spaced)
    return _LETTERS.sub(lambda run: split_words(run[0]), joined)


@cache
def _word_costs() -> dict[str, float]:
    # BERT lists its words by frequency, so by Zipf's law a word costs the logarithm of its rank.
    words = [word for word in read_vocabulary(BUILTIN_FOLDER) if len(word) > 1 and _LETTERS.fullmatch(word)]
    return {word: math.log(10 * rank) for rank, word in enumerate(["a", "i", *words], 10)}
