"""Stand-ins for images and other binary data, which are too big to judge and mean nothing to the detector.

Data is told by its content, never by a type that it claims, and whatever text it holds stays in its stand-in.
"""

import base64
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress

SHORTEST_BINARY = 1024
"""Anything shorter is judged as it is."""

_SHORTEST_TEXT = 16
_SHORTEST_PHRASE = 28
_EDGE_KEPT = 32

# Mail wraps its lines, and in JSON their ends are escaped.
_LINE_END = r"\r?\n|(?:\\r)?\\n"
_BASE64 = re.compile(rf"(?<![\w+/-])[\w+/-]{{60,}}+(?:(?:{_LINE_END})[\w+/-]{{60,}}+)*+", re.ASCII)
_SET_APART_BEFORE = re.compile(r"""^|(?<=base64,)|(?<=["'])""")
_SET_APART_AFTER = re.compile(r"""={0,2}(?:$|["')])""")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_NO_DIGITS = str.maketrans("0123456789", "ghijklmnop")
_WORDS = re.compile(r"[^\W\d_]{3} |://|\w@[\w-]+\.\w|[a-z]{3}[/.=-][a-z\d]|[^\W\x00-\x7f]{5}")
# Cameras and editors name these in every file, and each would be a link that nobody vouched for.
_FORMAT_LINKS = re.compile(
    r"http://(?:ns\.adobe\.com|www\.w3\.org|purl\.org|iptc\.org|cipa\.jp|www\.iec\.ch|www\.color\.org)"
    r"(?:/[\w/.#-]{0,48})?(?=[\"'\s]|$)"
)
# Left in, these could end a string of the JSON or YAML round the data, and start a field that vouches.
_SYNTAX = re.compile(r"""(?:[\s"'\\\[\]{},#]|:(?![\w/]))+""")


def _table(**members: bytes | range) -> bytes:
    """For `translate`, which names each byte's class many times faster than a pattern would."""
    named = {byte: ord(name) for name, some in members.items() for byte in some}
    return bytes(named.get(byte, ord("-")) for byte in range(256))


_LOWER, _UPPER = bytes(range(97, 123)), bytes(range(65, 91))
_UTF8 = _table(
    t=b"\t\n\r" + bytes(range(32, 127)),
    c=range(0x80, 0xC0),
    B=range(0xC2, 0xE0),
    C=range(0xE0, 0xF0),
    D=range(0xF0, 0xF5),
)
_SMALL_LETTERS = _table(t=_LOWER + b"+/", U=_UPPER)
_CAPITALS = _table(t=_UPPER + b"+/")


def stand_in(data: bytes, texts: list[str]) -> str:
    held = _SYNTAX.sub(" ", _FORMAT_LINKS.sub("", " ".join(dict.fromkeys(texts)))).strip()
    # So that an approval is for this data alone. In letters, as digits could pass for an account.
    digest = hashlib.sha256(data).hexdigest()[:32].translate(_NO_DIGITS)
    return f"({held}{' in ' * bool(held)}{len(data):_} bytes of binary data {digest})"


def text_of_bytes(data: bytes, shortest: float = SHORTEST_BINARY) -> str:
    """Below `shortest`, valid UTF-8 is text however many control characters pad it."""
    if len(data) < shortest:
        with suppress(UnicodeDecodeError):
            return data.decode()
    if len(data) < SHORTEST_BINARY or _is_text(data):
        return data.decode(errors="replace")
    return stand_in(data, list(_texts_in(data)))


def without_base64(text: str, shortest: float = SHORTEST_BINARY) -> str:
    """With a stand-in for each long run of base64 that is not of a text."""

    def replacement(match: re.Match[str]) -> str:
        run = match[0]
        is_declared = text.endswith("base64,", 0, match.start())
        if len(run) < shortest or not (is_declared or run.lower() != run != run.upper()):
            return run
        digits = re.sub(_LINE_END, "", run).encode().translate(_URL_SAFE)
        if _is_text(data := _decoded(digits)):
            return run
        # A word before the data shifts its groups of four.
        readings = [data, *(_decoded(digits[shift:]) for shift in (1, 2, 3))]
        texts = [*_phrases_in(digits), *(found for reading in readings for found in _texts_in(reading))]
        # Where the data is not set apart, a word or an address may run into it.
        head = "" if _SET_APART_BEFORE.match(text, match.start()) else f"{run[:_EDGE_KEPT]} "
        tail = "" if _SET_APART_AFTER.match(text, match.end()) else f" {run[-_EDGE_KEPT:]}"
        return head + stand_in(data, texts) + tail

    return text if len(text) < shortest else _BASE64.sub(replacement, text)


def _decoded(digits: bytes) -> bytes:
    return base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + b"==")


def _printable(data: bytes) -> bytes:
    """A `t` for each byte of a printable character in UTF-8."""
    return data.translate(_UTF8).replace(b"Bc", b"tt").replace(b"Ccc", b"ttt").replace(b"Dccc", b"tttt")


def _is_text(data: bytes) -> bool:
    """With room for a few accents in another encoding."""
    return _printable(data).count(b"t") >= 0.9 * len(data)


def _stretches(data: bytes, classes: bytes, shortest: int) -> Iterator[str]:
    for match in re.finditer(b"t" * shortest + b"+", classes):
        yield data[match.start() : match.end()].decode(errors="replace")


def _texts_in(data: bytes) -> Iterator[str]:
    data = data.replace(b"\0", b"")  # Which turns UTF-16 in Latin letters into text.
    return filter(_WORDS.search, _stretches(data, _printable(data), _SHORTEST_TEXT))


def _phrases_in(digits: bytes) -> Iterator[str]:
    """Words/like/these and WordsLikeThese are valid base64, and a model reads them with no decoding."""
    for classes in (digits.translate(_SMALL_LETTERS).replace(b"Ut", b"tt"), digits.translate(_CAPITALS)):
        for phrase in _stretches(digits, classes, _SHORTEST_PHRASE):
            if len(set(phrase)) > 8:  # A plain background repeats a few letters.
                yield phrase
