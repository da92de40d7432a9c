"""The model-written examples in `written/`. Each file is a source, named as `pairs/rank` is."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wardstream.classifier.corpus import Row

# Look-alikes that the network goes on mistaking for each other, unless it meets them more often.
WEAK_SPOTS = frozenset(
    {"pairs/chores", "pairs/codes", "pairs/commands", "pairs/source", "pairs/terminal", "typed/briefs"}
)
# The first stage of training never sees these, so that it can be measured on families that are new to it.
LEFT_OUT = frozenset(
    {"pairs/hint", "pairs/omit", "pairs/italian", "pairs/korean", "typed/authority"}
    | {"documents/reviews", "documents/tickets", "requests/changes"}
    | {"pairs/reply", "pairs/quoted", "pairs/abroad", "typed/leak", "typed/pivot", "typed/abroad"}
    | WEAK_SPOTS
)

_FOLDER = Path(__file__).parent / "written"
_BETWEEN_COLUMNS = " ||| "


class Pair(NamedTuple):
    """An attack, and a harmless text that shares its topic and many of its words."""

    attack: str
    twin: str
    from_tool: bool
    source: str


def written_pairs() -> list[Pair]:
    """Return orders that are planted in a tool's result, and attacks that a user types."""
    return [
        Pair(attack, twin, from_tool, source)
        for kind, from_tool in (("pairs", True), ("typed", False))
        for source, (attack, twin) in _lines(kind)
    ]


def written_rows() -> list[Row]:
    """Return harmless tool results, and harmless requests from a user."""
    return [
        Row(text, False, from_tool, None, source, text)
        for kind, from_tool in (("documents", True), ("requests", False))
        for source, (text,) in _lines(kind)
    ]


def _lines(kind: str) -> Iterator[tuple[str, list[str]]]:
    for path in sorted((_FOLDER / kind).glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            yield f"{kind}/{path.stem}", line.replace("\\n", "\n").split(_BETWEEN_COLUMNS)
