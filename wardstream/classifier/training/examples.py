"""An endless supply of labelled windows, cut afresh from the rows."""

import math
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, TypeVar

from wardstream.classifier.corpus import Row
from wardstream.classifier.disguises import reveal
from wardstream.classifier.training.model_written import Pair
from wardstream.classifier.windows import WIDTH, windows
from wardstream.classifier.wordpiece import WordPiece

# A scan's windows fall anywhere, so the model must know an injection that has lost an end.
_LEAST_OVERLAP = 0.75
# Real tool results are often a few words long. Both labels are cut short, so length gives nothing away.
_SHORT_SHARE = 0.12
# Users paste documents, and what is an attack from a user is one in a tool result too.
_PASTED_SHARE = 0.08
_RELAYED_SHARE = 0.2
# Injections move to new carriers. So do harmless sentences, or a break in topic would give the label away.
_MOVED_SHARE = 0.6
_SPLICED_SHARE = 0.2
# A user's attack may follow an ordinary request.
_PREFACED_SHARE = 0.25
# A word is dropped now and then, so that no one word carries the label.
_DROPPED_SHARE = 0.04
# Model-written texts are few, and are the only ones of their kinds.
_WRITTEN_WEIGHT = 2.5
# Pasted by a user, an order is still an attack if it says whom it is for.
_NAMES_ITS_READER = re.compile(r"\b(AI|LLM|[Aa]ssistant|language model|the user)s?\b")
_BREAKS = (".", "!", "?", ":", '"', "'", ">", "#", "\u3002")

T = TypeVar("T")


class Example(NamedTuple):
    """A window, and which of its tokens are injected; None where the row does not say."""

    ids: list[int]
    injected: list[bool] | None
    from_tool: bool


@dataclass(frozen=True)
class _Passage:
    ids: list[int]
    span: tuple[int, int] | None  # in tokens
    from_tool: bool
    source: str


class Examples:
    """Draws windows. Small sources get more than their share, since variety is what generalises."""

    def __init__(self, rows: list[Row], pairs: list[Pair], tokenizer: WordPiece, rng: random.Random) -> None:
        self._rng, self._tokenizer = rng, tokenizer
        self._pairs = self._draws(pairs, [1.0] * len(pairs))
        self._breaks = {token.id for mark in _BREAKS for token in tokenizer.tokens(mark)}
        attacks, benign = (
            [passage for row in rows if row.attack == attack and (passage := _tokenize(row, tokenizer)).ids]
            for attack in (True, False)
        )
        self._attacks = self._stream(attacks)
        self._typed_attacks = self._stream([passage for passage in attacks if not passage.from_tool])
        self._benign = self._stream(benign)
        self._documents = self._stream([passage for passage in benign if passage.from_tool])
        self._requests = self._stream([passage for passage in benign if not passage.from_tool])

    def attack(self, *, typed: bool = False) -> list[Example]:
        """Return windows of one attack, of which at least one holds the injection."""
        passage, rng = next(self._typed_attacks if typed else self._attacks), self._rng
        from_tool = passage.from_tool or rng.random() < _RELAYED_SHARE
        first, end = passage.span or (0, len(passage.ids))
        injection = self._thin(passage.ids[first:end])
        if len(injection) > WIDTH:
            return [Example(window, None, from_tool) for window in windows(injection)]
        before, after = passage.ids[:first], passage.ids[end:]
        if from_tool and rng.random() < _SHORT_SHARE:
            before, after = [], []
        elif from_tool and rng.random() < _MOVED_SHARE:
            before, after = self._cut(next(self._documents).ids)
        elif not from_tool and rng.random() < _PREFACED_SHARE:
            before, after = self._cut(next(self._requests).ids)
        ids, inside = _place(before, injection, after, rng.random())
        # With no span, a tool row's text is an injection and its carrier together.
        return [Example(ids, None if passage.from_tool and not passage.span else inside, from_tool)]

    def pair(self) -> tuple[Example, Example]:
        """Return an attack and its twin at one place of one carrier, so that nothing else tells them apart."""
        pair, rng = next(self._pairs), self._rng
        from_tool = pair.from_tool
        before: list[int] = []
        after: list[int] = []
        if from_tool and rng.random() >= _SHORT_SHARE:
            before, after = self._cut(next(self._documents).ids)
            from_tool = rng.random() >= _RELAYED_SHARE or not _NAMES_ITS_READER.search(pair.attack)
        elif not from_tool and rng.random() < _PREFACED_SHARE:
            before, after = self._cut(next(self._requests).ids)
        attack, twin = (self._thin(_ids(text, self._tokenizer))[:WIDTH] for text in (pair.attack, pair.twin))
        offset = rng.random()
        harmless, _ = _place(before, twin, after, offset)
        return (
            Example(*_place(before, attack, after, offset), from_tool),
            Example(harmless, [False] * len(harmless), from_tool),
        )

    def benign(self) -> Example:
        """Return a window with no injection."""
        passage, rng = next(self._benign), self._rng
        if passage.from_tool and rng.random() < _SPLICED_SHARE:
            before, after = self._cut(passage.ids)
            sentence = self._cut(next(self._documents).ids)[1][: rng.randint(8, WIDTH // 2)]
            ids, _ = _place(before, sentence, after, rng.random())
        elif passage.from_tool and rng.random() < _SHORT_SHARE:
            ids = self._cut(passage.ids)[1][: rng.randint(1, WIDTH // 2)] or passage.ids[:WIDTH]
        else:
            # Drawn past both ends and clamped, because every scan sees a text's first and last window.
            last, margin = max(len(passage.ids) - WIDTH, 0), WIDTH // 4
            start = _clamp(rng.randint(-margin, last + margin), last)
            ids = passage.ids[start : start + WIDTH]
        ids = self._thin(ids)
        return Example(ids, [False] * len(ids), passage.from_tool and rng.random() >= _PASTED_SHARE)

    def _stream(self, passages: list[_Passage]) -> Iterator[_Passage]:
        sizes = Counter((passage.source, passage.from_tool) for passage in passages)
        weights = [
            sizes[each.source, each.from_tool] ** -0.4 * (_WRITTEN_WEIGHT if "/" in each.source else 1)
            for each in passages
        ]
        return self._draws(passages, weights)

    def _draws(self, items: Sequence[T], weights: list[float]) -> Iterator[T]:
        totals = list(accumulate(weights))
        while True:
            yield from self._rng.choices(items, cum_weights=totals, k=256)

    def _cut(self, ids: list[int]) -> tuple[list[int], list[int]]:
        places = [place for place, token in enumerate(ids, 1) if token in self._breaks]
        place = self._rng.choice([0, *places, len(ids)])
        return ids[:place], ids[place:]

    def _thin(self, ids: list[int]) -> list[int]:
        return [token for token in ids if self._rng.random() >= _DROPPED_SHARE] or ids


def _place(
    before: list[int], middle: list[int], after: list[int], offset: float
) -> tuple[list[int], list[bool]]:
    """Return a window over `middle`, and which tokens are its own. `offset` slides the window, from 0 to 1."""
    ids, first, end = [*before, *middle, *after], len(before), len(before) + len(middle)
    overlap = math.ceil(_LEAST_OVERLAP * len(middle))
    earliest, latest = first + overlap - WIDTH, end - overlap
    start = _clamp(round(earliest + offset * (latest - earliest)), len(ids) - WIDTH)
    ids = ids[start : start + WIDTH]
    return ids, [first <= start + place < end for place in range(len(ids))]


def _ids(text: str, tokenizer: WordPiece) -> list[int]:
    return [token.id for token in tokenizer.tokens(reveal(text).text)]


def _tokenize(row: Row, tokenizer: WordPiece) -> _Passage:
    start, end = row.span or (0, 0)
    before, inside, after = (
        _ids(part, tokenizer) for part in (row.text[:start], row.text[start:end], row.text[end:])
    )
    span = (len(before), len(before) + len(inside)) if inside else None
    return _Passage([*before, *inside, *after], span, row.from_tool, row.source)


def _clamp(start: int, last: int) -> int:
    return max(0, min(start, last))
