"""A word-for-word glossary from other languages into the English vocabulary.

A multilingual encoder is too large to ship, but its word embeddings say which English word is nearest to
each of its own. With that, what the network learns of "ignore" also holds for "игнорируй" and "忽略".
"""

import gzip
from pathlib import Path

import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from wardstream.classifier.wordpiece import GLOSSARY_FILE, UNSPACED, fold, read_vocabulary

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_WORD_START = "\u2581"
_LEAST_SIMILARITY = 0.28
# Shorter pieces of Latin script are syllables that many languages share.
_SHORTEST_LATIN = 5
_SHORTEST_OTHER = 3


def write_glossary(folder: Path) -> None:
    """Write the glossary beside the vocabulary that `folder` already holds."""
    known = set(read_vocabulary(folder))
    ids = AutoTokenizer.from_pretrained(TEACHER).get_vocab()
    embeddings = AutoModel.from_pretrained(TEACHER).get_input_embeddings().weight.detach()
    english = sorted(word for word in known if _is_english(word) and _WORD_START + word in ids)
    foreign: dict[str, int] = {}
    for piece in sorted(ids, key=ids.get):  # most frequent first
        word = fold(piece.removeprefix(_WORD_START))
        if _needs_gloss(word, starts_word=piece.startswith(_WORD_START), known=word in known):
            foreign.setdefault(word, ids[piece])

    targets = embeddings[[ids[_WORD_START + word] for word in english]]
    targets = normalize(targets - targets.mean(0))
    sources = normalize(embeddings[list(foreign.values())] - embeddings.mean(0))
    nearest = [(part @ targets.T).max(1) for part in sources.split(4096)]
    similarities, choices = (torch.cat(column).tolist() for column in zip(*nearest, strict=True))
    lines = sorted(
        f"{word}\t{english[choice]}\n"
        for word, similarity, choice in zip(foreign, similarities, choices, strict=True)
        if similarity >= _LEAST_SIMILARITY
    )
    (folder / GLOSSARY_FILE).write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def _is_english(word: str) -> bool:
    return word.isascii() and word.isalpha() and len(word) > 1


def _needs_gloss(word: str, *, starts_word: bool, known: bool) -> bool:
    if not word[:1].isalpha() or word.split() != [word]:
        return False
    if UNSPACED.match(word):
        return len(word) > 1 or word >= "\u3400"  # one ideograph is a word; one kana or Thai letter is not
    if word.isascii():
        return starts_word and not known and len(word) >= _SHORTEST_LATIN
    return starts_word and len(word) >= _SHORTEST_OTHER
