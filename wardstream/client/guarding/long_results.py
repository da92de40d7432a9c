"""A result that is too long for one request, as parts that each fit. Its tool has run, so refusing it loses work."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import utf8
from wardstream.topics.spans import Span

RESULT_SIZE = 16 * limits.MIB
OVERLAP = 8 << 10
"""Bytes that a part shares with the next, so that a passage across the cut is read whole."""

_PART_SIZE = limits.TEXT_SIZE - 64


class Part(NamedTuple):
    text: str
    heading_length: int = 0
    start: int = 0
    """Where in the whole text it begins, after its heading."""

    def in_whole(self, spans: Iterable[Sequence[int]]) -> list[Span]:
        shift = self.start - self.heading_length
        return [(max(start + shift, self.start), max(end + shift, self.start)) for start, end in spans]


def as_free_text(heading: str, text: str) -> str:
    """Under a sentence it is neither JSON nor YAML, so nothing in it can pass for a field that vouches."""
    return f"{heading}.\n{text}"


def parts_of(text: str) -> list[Part]:
    data = utf8(text)
    if len(data) <= limits.TEXT_SIZE:
        return [Part(text)]
    if len(data) > RESULT_SIZE:
        raise Refusal("too_large", f"it has over {RESULT_SIZE // limits.MIB} MiB of text")
    starts = range(0, len(data) - OVERLAP, _PART_SIZE - OVERLAP)
    parts, characters = [], 0
    for number, start in enumerate(starts, start=1):
        heading = as_free_text(f"Part {number} of {len(starts)}", "")
        parts.append(Part(heading + _between(data, start, start + _PART_SIZE), len(heading), characters))
        characters += len(_between(data, start, start + starts.step))
    return parts


def _between(data: bytes, start: int, end: int) -> str:
    return data[_boundary(data, start) : _boundary(data, end)].decode(errors="surrogatepass")


def _boundary(data: bytes, place: int) -> int:
    """Where the character at this place begins."""
    while place < len(data) and data[place] & 0xC0 == 0x80:
        place -= 1
    return place
