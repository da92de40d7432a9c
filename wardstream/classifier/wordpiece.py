"""BERT's uncased WordPiece, as a stream of tokens that know where they came from.

The `tokenizers` library rejects lone surrogates, holds a whole text's tokens at once and, from
version 1.0, gives no offsets. This differs from it only in hiding less from the model: a symbol or
an unknown letter does not turn its whole word into [UNK], and neither does a word's length.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

_LONGEST_WORD = 100
_CACHED_WORDS = 16_384
_IDEOGRAPHS = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
_EMOJI = "\U0001f000-\U0001faff"
# Accents, control and format characters, and surrogates.
_DROPPED_CATEGORIES = frozenset({"Mn", "Cc", "Cf", "Cs"})


class Token(NamedTuple):
    """A vocabulary id, and the character offsets of the word that it is part of."""

    id: int
    start: int
    end: int


def _word_pattern() -> re.Pattern[str]:
    marks = "".join(char for char in map(chr, range(0x10000)) if unicodedata.category(char)[0] in "PS")
    alone = re.escape(marks) + _IDEOGRAPHS + _EMOJI
    return re.compile(rf"[^\s{alone}]{{1,{_LONGEST_WORD}}}|\S")


_WORD = _word_pattern()


class WordPiece:
    """A tokenizer over a `vocab.txt`: one piece a line, in id order."""

    def __init__(self, vocabulary: Path) -> None:
        pieces = vocabulary.read_text(encoding="utf-8").removesuffix("\n").split("\n")
        self._ids = {piece: index for index, piece in enumerate(pieces)}
        self._longest_piece = max(map(len, pieces))
        self._unknown = self._ids["[UNK]"]
        self._first = self._ids["[CLS]"]
        self._last = self._ids["[SEP]"]
        self._split = lru_cache(_CACHED_WORDS)(self._split_word)

    def tokens(self, text: str) -> Iterator[Token]:
        """Yield the tokens of any string."""
        for word in _WORD.finditer(text):
            start, end = word.span()
            for piece in self._split(word[0]):
                yield Token(piece, start, end)

    def frame(self, tokens: list[Token]) -> list[int]:
        """Return the model's input for a window: its ids between [CLS] and [SEP]."""
        return [self._first, *(token.id for token in tokens), self._last]

    def _split_word(self, word: str) -> tuple[int, ...]:
        decomposed = unicodedata.normalize("NFD", word.lower())
        word = "".join(char for char in decomposed if unicodedata.category(char) not in _DROPPED_CATEGORIES)
        pieces: list[int] = []
        start = 0
        while start < len(word):
            piece, start = self._longest_match(word, start)
            if piece != self._unknown or pieces[-1:] != [self._unknown]:
                pieces.append(piece)
        return tuple(pieces)

    def _longest_match(self, word: str, start: int) -> tuple[int, int]:
        prefix = "##" if start else ""
        for end in range(min(len(word), start + self._longest_piece), start, -1):
            if (piece := self._ids.get(prefix + word[start:end])) is not None:
                return piece, end
        return self._unknown, start + 1
