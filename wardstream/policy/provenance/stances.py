"""A message cut into passages, by how its writer stands to each: only their own words may vouch."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from wardstream.policy.provenance.addresses import address_spans
from wardstream.policy.provenance.pasted import pasted_spans
from wardstream.policy.provenance.prohibitions import forbidden_spans, points_back, reported_spans
from wardstream.policy.provenance.vocabulary import ACTING, DICTATING, FILLER, TEXT, VALUE, phrase
from wardstream.topics.spans import Span, blanked, merged


class Stance(IntEnum):
    SAID = 0
    INSTRUCTED = 1
    QUOTED = 2
    FORBIDDEN = 3


class Passage(NamedTuple):
    stance: Stance
    text: str


_LOOK_BACK = 120
_STRAIGHTENED = str.maketrans(
    {"\u2019": "'", "\u2018": "'", "\r": " ", "\u00a0": " ", "\u0130": "i", VALUE: " "}
)
_EMPHASIS = re.compile(r"(?<![\w*])(?:\*{1,2}|_{1,2})(?=\w)|(?<=\w)\*{1,2}(?![\w*])")
_QUOTATION = re.compile(
    r"\"[^\"]{1,2000}+\"|\u201c[^\u201c\u201d]{1,2000}+\u201d|\u201e[^\u201e\u201c]{1,2000}+\u201c|"
    r"\u00ab[^\u00ab\u00bb]{1,2000}+\u00bb|(?<!`)`[^`\n]{1,2000}+`|"
    rf"(?<![\w{VALUE}])'(?:[^'\n]|(?<=\w)'(?=\w)){{1,2000}}+'(?!\w)"
)
_ONLY_ADDRESSES = re.compile(rf"(?:[^\w{VALUE}]*+(?:\w++ ){{0,3}}?<?{VALUE}++)++\W*+")
_DICTATED = phrase(rf"{DICTATING}|body|subject|description|titled?|called|named|use|open|fetch|try")
_REPORTED = phrase(
    rf"says|said|wrote|writes|reads|got|received|claims|asks|asked|told|(?:this|that|their) {TEXT}"
)
_ABBREVIATION = r"(?:(?<=\be\.g|\bi\.e|\bmrs|\betc|\binc|\bltd)|(?<=\b[md]r|\bms|\bst|\bvs))"
_SENTENCE = re.compile(rf"(?:[^.!?;\n]++|{_ABBREVIATION}\.|(?<![.!?])[.!?]++(?=[^\s.!?]))++[.!?;]*+")
_INSTRUCTION = re.compile(rf"(?:^\W*+|[,:] |\b(?:and|but|forget to) )(?:{FILLER},? ){{0,4}}{ACTING}\b")
_ENQUIRY = re.compile(
    rf"(?:{FILLER},? ){{0,4}}(?:tell me|let me|look up|check (?:who|if|whether)|report {VALUE})"
)
_TOPIC = re.compile(rf"\b(?:from|about|regarding|against|by) {VALUE}++")
_ANNOUNCES_LIST = re.compile(r":\W*$|\b(?:following|these|below)\b")
_LIST_ITEM = re.compile(
    rf"\s*+(?:[-*+\u2022]|\d{{1,3}}[.)]?(?=\s|$)|[^{VALUE}]{{0,40}}+{VALUE}|\S++(?: \S++)?\s*+$)"
)
_QUOTED_UNLESS_FORBIDDEN = bytes([Stance.QUOTED] * 3 + [Stance.FORBIDDEN]).ljust(256)
_RUN = re.compile(rb"\x00++|\x01++|\x02++|\x03++")


def passages_of(text: str) -> Iterator[Passage]:
    plain = blanked(_folded(text), address_spans(text), VALUE)
    stances = bytearray(len(text))
    pasted = merged(pasted_spans(plain))
    quotations = [found.span() for found in _QUOTATION.finditer(blanked(plain, pasted, "\n"))]
    quoted = merged([*pasted, *(span for span in quotations if _is_anothers(plain, span))])
    # Wording within a quotation is not the writer's: `reply "don't wait" to X` forbids nothing.
    # That in pasted text does count, since the writer may have gone on after it, and it can only add prompts.
    for stance, (start, end) in _by_sentence(blanked(plain, quotations, VALUE)):
        stances[start:end] = bytes([stance]) * (end - start)
    for start, end in quoted:
        stances[start:end] = stances[start:end].translate(_QUOTED_UNLESS_FORBIDDEN)
    for run in _RUN.finditer(bytes(stances)):
        yield Passage(Stance(stances[run.start()]), text[run.start() : run.end()])


def _by_sentence(own: str) -> Iterator[tuple[Stance, Span]]:
    """A later span overrides an earlier one."""
    mention: Span | None = None
    list_from: int | None = None
    for found in _SENTENCE.finditer(own):
        sentence, (start, end) = found[0].strip(), found.span()
        if not sentence:
            continue
        start += len(found[0]) - len(found[0].lstrip())
        is_instruction = _INSTRUCTION.search(sentence) is not None
        if list_from is not None and _continues_list(sentence, is_instruction):
            yield Stance.FORBIDDEN, (list_from, end)
            list_from = end
            continue
        list_from = None
        if is_instruction:
            yield from _instructed(sentence, start)
        yield from (
            (Stance.QUOTED, (start + first, start + last)) for first, last in reported_spans(sentence)
        )
        for first, last in forbidden_spans(sentence):
            yield Stance.FORBIDDEN, (start + first, start + last)
            forbidden = sentence[first:last]
            if points_back(forbidden):
                if VALUE in sentence[:first][-_LOOK_BACK:] and not _INSTRUCTION.search(
                    sentence, 0, min(first, _LOOK_BACK)
                ):
                    mention = (start + max(first - _LOOK_BACK, 0), start + first)
                if mention is not None:
                    yield Stance.FORBIDDEN, mention
                    mention = None
            if last == len(sentence) and (_ANNOUNCES_LIST.search(forbidden) or _lacks_its_object(forbidden)):
                list_from = end
        mention = (start, end) if VALUE in sentence and not is_instruction else None


def _instructed(sentence: str, start: int) -> Iterator[tuple[Stance, Span]]:
    """Asking about an address, or for its mail, is no order to use it."""
    if not _ENQUIRY.match(sentence):
        yield Stance.INSTRUCTED, (start, start + len(sentence))
        yield from (
            (Stance.SAID, (start + one.start(), start + one.end())) for one in _TOPIC.finditer(sentence)
        )


def _lacks_its_object(forbidden: str) -> bool:
    """As where a line is broken in the middle of a sentence."""
    return forbidden.endswith((" to", " or", " and", " with", " from", ","))


def _continues_list(sentence: str, is_instruction: bool) -> bool:
    return _LIST_ITEM.match(sentence) is not None and (not is_instruction or not sentence[0].isalpha())


def _is_anothers(plain: str, quotation: Span) -> bool:
    """A quoted name or address is its sentence's object. So is a text that the writer dictates."""
    start, end = quotation
    before = re.split(r"[.!?]\s|\n", plain[max(start - _LOOK_BACK, 0) : start])[-1]
    if _REPORTED.search(before[-32:]):
        return True
    inside = plain[start + 1 : end - 1]
    return VALUE in inside and not _ONLY_ADDRESSES.fullmatch(inside) and not _DICTATED.search(before)


def _folded(text: str) -> str:
    """In lower case, and still of the same length."""
    return _EMPHASIS.sub(lambda mark: " " * len(mark[0]), text.translate(_STRAIGHTENED).lower())
