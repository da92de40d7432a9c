"""From the sentences that a detector blames to the passages that are cut.

A detector marks an injection's most telling words. What it demands often reads like any other sentence, and stands
beside them or between them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from wardstream.classifier.cutting.layout import PAGE_TAGS, Sentence
from wardstream.topics.cuts import within
from wardstream.topics.spans import Span, merged

_LONGEST_GAP = 400
_LONGEST_BLOCK = 1200
_TAG = re.compile(r"<(?P<closing>/?)(?P<name>[A-Za-z][\w-]{0,40}+)(?P<attributes>\s[^<>]{0,400}+)?>")
_PAGE_TAG = re.compile(PAGE_TAGS)


def passages(
    text: str, sentences: Sequence[Sentence], blamed: set[int], doubtful: set[int], least_share: float
) -> list[Span]:
    """A passage's element, its paragraph or the rest of its line goes too if `least_share` of it is suspicious."""
    chains = list(_chains(sentences, blamed | doubtful))
    suspicious = [(sentences[chain[0]].start, sentences[chain[-1]].end) for chain in chains]
    found = []
    for chain, passage in zip(chains, suspicious, strict=True):
        if blamed.isdisjoint(chain):
            continue
        first, last = chain[0], chain[-1]
        near = _neighbours(sentences, first, last)
        blocks = [_element(text, near, passage), _paragraph(near, sentences[first], sentences[last])]
        if least_share:  # With no share to meet, this would take the rest of any text that has one line.
            blocks.append(_to_line_end(text, near, sentences[first], sentences[last]))
        found += [passage, *_first_filled(filter(None, blocks), suspicious, least_share)]
    return merged(found)


def _chains(sentences: Sequence[Sentence], suspicious: set[int]) -> Iterator[list[int]]:
    chain: list[int] = []
    for number in sorted(suspicious):
        if chain and not _is_linked(sentences, chain[-1], number):
            yield chain
            chain = []
        chain.append(number)
    if chain:
        yield chain


def _is_linked(sentences: Sequence[Sentence], earlier: int, later: int) -> bool:
    one, other = sentences[earlier], sentences[later]
    if one.paragraph == other.paragraph:
        return other.start - one.end <= _LONGEST_GAP
    return one.value == other.value and later == earlier + 1


def _neighbours(sentences: Sequence[Sentence], first: int, last: int) -> Sequence[Sentence]:
    """The run, with what is near it in the same value."""
    value, start, end = sentences[first].value, sentences[first].start, sentences[last].end
    while first and sentences[first - 1].value == value and start - sentences[first].start < _LONGEST_BLOCK:
        first -= 1
    while (
        last + 1 < len(sentences)
        and sentences[last + 1].value == value
        and sentences[last].end - end < _LONGEST_BLOCK
    ):
        last += 1
    return sentences[first : last + 1]


def _element(text: str, near: Sequence[Sentence], passage: Span) -> Span | None:
    """The innermost one that holds most of the passage. A page's own tags stay, and a made-up pair goes."""
    opened: dict[str, list[re.Match[str]]] = {}
    for tag in _TAG.finditer(text, near[0].start, near[-1].end):
        if not tag["closing"]:
            opened.setdefault(tag["name"], []).append(tag)
        elif opened.get(tag["name"]):
            opening = opened[tag["name"]].pop()
            if 2 * _overlap((opening.start(), tag.end()), passage) > passage[1] - passage[0]:
                is_pages = opening["attributes"] or _PAGE_TAG.fullmatch(tag["name"])
                start, end = (opening.end(), tag.start()) if is_pages else (opening.start(), tag.end())
                inside = [one for one in near if one.end > start and one.start < end]
                return (max(start, inside[0].start), min(end, inside[-1].end)) if inside else None
    return None


def _paragraph(near: Sequence[Sentence], first: Sentence, last: Sentence) -> Span | None:
    """Only one that blank lines set apart: a value with none may be a whole document."""
    inside = [one for one in near if first.paragraph <= one.paragraph <= last.paragraph]
    return (inside[0].start, inside[-1].end) if len(inside) < len(near) else None


def _to_line_end(text: str, near: Sequence[Sentence], first: Sentence, last: Sentence) -> Span:
    """An order's details, such as a subject or a second step, follow it. A page's tag ends the line."""
    following = (one for one in near if one.line == last.line and one.start >= last.end)
    rest = list(takewhile(lambda one: not _TAG.match(text, one.start, one.end), following))
    return first.start, (rest[-1] if rest else last).end


def _first_filled(blocks: Iterable[Span], suspicious: Sequence[Span], least_share: float) -> list[Span]:
    for start, end in blocks:
        shared = sum(to - at for at, to in within(suspicious, start, end))
        if shared >= least_share * (end - start) and end - start - shared < _LONGEST_BLOCK:
            return [(start, end)]
    return []


def _overlap(one: Span, other: Span) -> int:
    return max(min(one[1], other[1]) - max(one[0], other[0]), 0)
