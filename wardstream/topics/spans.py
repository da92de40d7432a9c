"""Stretches of a text, as start and end."""

from collections.abc import Iterable

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, and with none overlapping."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        elif end > start:
            joined.append((start, end))
    return joined


def blanked(text: str, spans: Iterable[Span], filler: str) -> str:
    """The text at its own length, so that offsets into it still hold."""
    parts, done = [], 0
    for start, end in merged(spans):
        parts += [text[done:start], filler * (end - start)]
        done = end
    return "".join([*parts, text[done:]])
