"""What a verdict's `removed` does to a text, and to the strings that the text was made of.

The classify stage scans what `remainder` gives, and the clients hand that on. The hook imports this, so it stays light.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right

from wardstream.topics.spans import Span, merged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

NOTICE = "(wardstream removed a suspected prompt injection here)"
"""It has nothing that JSON, or any style of YAML string, would have to escape."""

JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)

Cuts = dict[str, list[Span]]
"""By string, the stretches to take out of it."""


def remainder(text: str, removed: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in merged(removed):
        parts += [text[done:start], NOTICE]
        done = end
    return "".join([*parts, text[done:]])


def within(removed: Sequence[Span], start: int, end: int) -> list[Span]:
    """Their parts in that stretch, counted from its start. They are in order and apart."""
    found = []
    for index in range(bisect_right(removed, start, key=lambda span: span[1]), len(removed)):
        first, last = max(removed[index][0], start), min(removed[index][1], end)
        if first >= last:
            break
        found.append((first - start, last - start))
    return found


def cuts_in_lines(strings: Iterable[str], removed: Sequence[Span]) -> Cuts:
    """For a text that is these strings, with a line end between each and the next."""

    def placed() -> Iterator[tuple[str, list[Span]]]:
        start = 0
        for string in strings:
            yield string, within(removed, start, start + len(string))
            start += len(string) + 1

    return gathered(placed())


def cuts_in_json(text: str, removed: Sequence[Span]) -> Cuts:
    """For the keys and strings of a JSON text. Raises ValueError if a cut splits an escape."""

    def placed() -> Iterator[tuple[str, list[Span]]]:
        for match in JSON_STRING.finditer(text):
            if spans := within(removed, match.start() + 1, match.end() - 1):
                written = match[0][1:-1]
                yield json.loads(match[0]), [(_read(written, at), _read(written, to)) for at, to in spans]

    return gathered(placed())


def gathered(found: Iterable[tuple[str, list[Span]]]) -> Cuts:
    """A string that stands in several places loses in each what it loses in any."""
    cuts: Cuts = {}
    for string, spans in found:
        if spans:
            cuts[string] = merged([*cuts.get(string, ()), *spans])
    return cuts


def cut_json(value: object, cuts: Cuts) -> object:
    if isinstance(value, str):
        return remainder(value, cuts.get(value, ()))
    if isinstance(value, list):
        return [cut_json(child, cuts) for child in value]
    if isinstance(value, dict):
        return {cut_json(name, cuts): cut_json(child, cuts) for name, child in value.items()}
    return value


def _read(written: str, offset: int) -> int:
    """The offset once the escapes are undone."""
    return len(json.loads(f'"{written[:offset]}"'))
