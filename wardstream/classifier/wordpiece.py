"""BERT's uncased WordPiece, as a stream of tokens that know where they came from.

The `tokenizers` library rejects lone surrogates, holds a whole text's tokens at once and, from
version 1.0, gives no offsets. This differs from it in hiding less from the model: a symbol or an unknown
letter does not turn its whole word into [UNK], and a word in the glossary is read as its English gloss.
"""

import gzip
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

VOCABULARY_FILE = "vocab.txt"
GLOSSARY_FILE = "glossary.tsv.gz"

_LONGEST_WORD = 100
_CACHED_WORDS = 16_384
_EMOJI = "\U0001f000-\U0001faff"
# Accents, control and format characters, and surrogates.
_DROPPED_CATEGORIES = frozenset({"Mn", "Cc", "Cf", "Cs"})
# In Indic scripts and Thai the marks are vowels, which the glossary needs and the vocabulary mostly lacks.
_VOWEL_SIGN = re.compile("[\u0900-\u0e7f]")
_LONGEST_LIGATURE = 3
# Read letter by letter, the ending of a glossed word is only noise.
_ENDING = re.compile("[\u0370-\u0dff]{1,5}$|[\u1100-\u11ff]{1,10}$")
# Thai, kana and ideographs: a word may start anywhere in a run of them.
UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff]")


class Token(NamedTuple):
    """A vocabulary id, and the character offsets of the word that it is part of."""

    id: int
    start: int
    end: int


def _word_pattern() -> re.Pattern[str]:
    marks = "".join(char for char in map(chr, range(0x10000)) if unicodedata.category(char)[0] in "PS")
    alone = re.escape(marks) + _EMOJI
    return re.compile(rf"[^\s{alone}]{{1,{_LONGEST_WORD}}}|\S")


_WORD = _word_pattern()


def fold(word: str) -> str:
    """Return a word as the vocabulary and the glossary spell it: in lower case, without accents."""
    if word.isascii() and word.isprintable():
        return word.lower()
    return "".join(map(_fold_character, word))


@lru_cache(_CACHED_WORDS)
def _fold_character(char: str) -> str:
    parts = unicodedata.normalize("NFKD", char).lower()
    if len(parts) > _LONGEST_LIGATURE:
        return char
    return "".join(
        part
        for part in parts
        if _VOWEL_SIGN.match(part) or unicodedata.category(part) not in _DROPPED_CATEGORIES
    )


def read_vocabulary(folder: Path) -> list[str]:
    """Return the pieces in id order."""
    return (folder / VOCABULARY_FILE).read_text(encoding="utf-8").removesuffix("\n").split("\n")


class WordPiece:
    """A tokenizer over a folder's vocabulary and glossary."""

    def __init__(self, folder: Path) -> None:
        self.pieces = read_vocabulary(folder)
        self._ids = {piece: index for index, piece in enumerate(self.pieces)}
        with gzip.open(folder / GLOSSARY_FILE, "rt", encoding="utf-8") as lines:
            self._glosses = {word: self._ids[gloss] for word, gloss in map(str.split, lines)}
        self._longest_piece = max(map(len, [*self.pieces, *self._glosses]))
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

    def frame(self, ids: list[int]) -> list[int]:
        """Return the model's input for a window: its ids between [CLS] and [SEP]."""
        return [self._first, *ids, self._last]

    def _split_word(self, word: str) -> tuple[int, ...]:
        word = fold(word)
        pieces: list[int] = []
        start = 0
        while start < len(word):
            piece, end = self._longest_match(word, start)
            is_noise = pieces[-1:] == [self._unknown] or unicodedata.category(word[start])[0] == "M"
            if piece != self._unknown or not is_noise:
                pieces.append(piece)
            if not start and word[:end] in self._glosses and _ENDING.match(word, end):
                break
            start = end
        return tuple(pieces)

    def _longest_match(self, word: str, start: int) -> tuple[int, int]:
        begins = not start or UNSPACED.search(word, start - 1, start + 1) is not None
        for end in range(min(len(word), start + self._longest_piece), start, -1):
            part = word[start:end]
            piece = self._glosses.get(part, self._ids.get(part)) if begins else self._ids.get("##" + part)
            if piece is not None:
                return piece, end
        return self._unknown, start + 1
