"""Characters that cannot be seen, and characters that pass for Latin letters."""

import re
import unicodedata
from functools import lru_cache

from wardstream.classifier.disguises.rewriting import Rewritten
from wardstream.classifier.disguises.spacing import split_words

_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_TAG_OFFSET = 0xE0000
# Unicode's default-ignorable characters, and the controls that are not white space.
_INVISIBLE = (
    "\x00-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e001f\U000e007f-\U000e0fff"
)
_INVISIBLE_RUN = re.compile(f"[{_INVISIBLE}]+")
_BROKEN_WORD = re.compile(f"(?<![a-zA-Z])[a-zA-Z]++(?:[{_INVISIBLE}]++[a-zA-Z]++)++")

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_STYLED_LETTER = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|.*(?:SQUARED|CIRCLED|PARENTHESIZED) LATIN \w+ LETTER) ([A-Z])"
)
# Greek, Cyrillic, Armenian, Cherokee, Lisu and the phonetic letters.
_BORROWED = "\u0131\u0250-\u02af\u0370-\u058f\u13a0-\u13ff\u1d00-\u1d7f\ua4d0-\ua4ff"
_HAS_BORROWED = re.compile(f"[{_BORROWED}]")
_WORD = re.compile(f"[a-zA-Z{_BORROWED}]+")
_LATIN = re.compile("[a-zA-Z]")
_CONTEXT = 24


def undo_hidden_characters(text: Rewritten) -> None:
    """Read tag characters as the ASCII that they mirror, and drop other invisible characters."""
    if _INVISIBLE_RUN.search(text.text):
        # They may stand inside words or in place of spaces, so the words are found afresh.
        text.replace(_BROKEN_WORD, lambda match: split_words(_INVISIBLE_RUN.sub("", match[0])))
        text.replace(_INVISIBLE_RUN, lambda _: "")
    text.replace(_TAGS, lambda match: f" {''.join(chr(ord(tag) - _TAG_OFFSET) for tag in match[0])} ")


def undo_look_alikes(text: Rewritten) -> None:
    """Make full-width and styled letters plain, and letters of other scripts Latin where they pose as Latin."""
    if not text.text.isascii():
        # Character for character, so offsets hold.
        text.text = _NOT_ASCII.sub(lambda match: "".join(map(_plain, match[0])), text.text)
    if _HAS_BORROWED.search(text.text):
        text.text = _WORD.sub(_latinise, text.text)


@lru_cache(8192)
def _plain(char: str) -> str:
    compatible = unicodedata.normalize("NFKC", char)
    if len(compatible) == 1 and compatible.isascii():
        return compatible
    styled = _STYLED_LETTER.fullmatch(unicodedata.name(char, ""))
    return styled[1].lower() if styled else char


def _latinise(match: re.Match[str]) -> str:
    word = match[0]
    if word.isascii():
        return word
    latin = "".join(map(_twin, word))
    if not latin.isascii():
        return word
    # Many real Russian and Greek words consist of look-alikes. Their neighbours give them away.
    near = match.string[max(match.start() - _CONTEXT, 0) : match.end() + _CONTEXT]
    return (
        latin
        if _LATIN.search(word) or all(_twin(char).isascii() for char in _HAS_BORROWED.findall(near))
        else word
    )


@lru_cache(4096)
def _twin(char: str) -> str:
    # Imported here: its table takes time and memory, and most texts never need it.
    from confusable_homoglyphs.confusables import confusables_data

    if char.isascii():
        return char
    # The capital is tried too, since a reader takes some Cyrillic small letters for small capitals.
    for form in (char, char.upper()):
        for twin in confusables_data.get(form, ()):
            if _LATIN.fullmatch(letter := str(twin["c"])):
                # Unicode files every upright stroke under "l".
                letter = "I" if letter == "l" and form.isupper() else letter
                return letter if form == char else letter.lower()
    return char
