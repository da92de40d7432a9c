"""The parts of a message that its writer passes on from someone else: pasted, forwarded or quoted text.

Whoever wrote such a text can imitate its end. So one that is not set apart runs to the end of the message.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wardstream.policy.provenance.pasted_wording import (
    DOUBT,
    FOLLOW_UP,
    FORWARDED,
    GOING_ON,
    HANDING_OVER,
    OWN_CONTENT,
)
from wardstream.policy.provenance.vocabulary import ACTING, FILLER, TEXT, VALUE
from wardstream.topics.spans import Span, blanked

_NEAR = 240
_GREETING = re.compile(r"^[ \t]*+(?:dear|hi|hello|hey)\b[^\n]{0,30}?[,!:]", re.MULTILINE)
_HEADER = re.compile(r"^[ \t]*+(?:subject|to) ?:", re.MULTILINE)
_QUOTED_LINES = re.compile(r"(?:^[ \t]*+>[^\n]*+\n?)++", re.MULTILINE)
_FENCE = re.compile(rf"```|~~~|\"\"\"|</?(?:{TEXT}|pasted\w{{0,12}}|quote|blockquote|document)>")
_CLOSING_MARK = {"```": "```", '"': '"', "\u201c": "\u201d", "\u201e": "\u201c", "\u00ab": "\u00bb"}
_END_OF_LEAD_IN = re.compile(
    r"[.!?]++(?=\s|$)|:(?=\s|$)|\n|(?=[\"\u201c\u201e\u00ab]|```)(?![^\n:]{0,40}:\s)|$"
)
_BOUNDARY = re.compile(r"[.!?:]\s|\n")
_INSTRUCTION = re.compile(rf"\W{{0,8}}+(?:{FILLER},? ){{0,3}}{ACTING}\b")
_ONE_ADDRESS = re.compile(rf"{VALUE}++\W{{0,4}}+\Z")
_NEXT_STEP = re.compile(r"(?:then|afterwards|after that|once done|if not|if so)\b[^\n]{0,240}+\s*+\Z")
_BLANKS = re.compile(r"\s*+")


class _LeadIn(NamedTuple):
    """The sentence in which a writer turns to someone else's text."""

    start: int
    cue: int
    end: int
    is_doubt: bool


def pasted_spans(plain: str) -> Iterator[Span]:
    """`plain` is in lower case, with its addresses blanked."""
    quoted_lines, fences = [lines.span() for lines in _QUOTED_LINES.finditer(plain)], list(_fenced(plain))
    yield from quoted_lines
    yield from (span for span in fences if not _is_dictated(plain, span[0]))
    message = _Message(plain, [*quoted_lines, *fences])
    if (start := message.start_of_mail()) is not None:
        yield start, len(plain)
    for lead_in in message.lead_ins():
        yield from message.texts_meant(lead_in)


class _Message:
    def __init__(self, plain: str, set_apart: list[Span]) -> None:
        self._plain = plain
        self._running = blanked(plain, set_apart, "\n")
        self._first_apart = min((start for start, _ in set_apart), default=len(plain))
        self._last_address = self._running.rfind(VALUE)
        self._last_closing = {opening: plain.rfind(closing) for opening, closing in _CLOSING_MARK.items()}

    def start_of_mail(self) -> int | None:
        text = self._running
        starts = [forwarded.start()] if (forwarded := FORWARDED.search(text)) else []
        # A greeting on the first line is to the agent.
        if greeting := _GREETING.search(text, _after_blanks(text, 0) + 1):
            is_drafted = _is_dictated(self._plain, greeting.start()) or _HEADER.search(
                text, 0, greeting.start()
            )
            starts += [] if is_drafted else [greeting.start()]
        return min(starts, default=None)

    def lead_ins(self) -> Iterator[_LeadIn]:
        text = self._running
        for pattern in (DOUBT, HANDING_OVER):
            position = 0
            while cue := pattern.search(text, position):
                start = _sentence_start(text, cue.start())
                stop = _END_OF_LEAD_IN.search(text, cue.end(), cue.end() + _NEAR)
                position = stop.end() if stop and stop.end() < cue.end() + _NEAR else cue.end()
                if pattern is DOUBT and text.startswith((", ", " -"), cue.end()):
                    position = cue.end()
                # "Send this message" dictates one, while "summarise this and send it on" does not.
                if pattern is DOUBT or not _dictates(text[start:position], cue.end() - start):
                    yield _LeadIn(start, cue.start(), position, pattern is DOUBT)

    def texts_meant(self, lead_in: _LeadIn) -> Iterator[Span]:
        plain = self._plain
        end = follow_up.end() if (follow_up := FOLLOW_UP.match(plain, lead_in.end)) else lead_in.end
        body = _after_blanks(plain, end)
        is_introduced = body < len(plain) and ("\n" in plain[end - 1 : body] or plain[end - 1] == ":")
        opening = next((mark for mark in (">", *_CLOSING_MARK) if plain.startswith(mark, body)), None)
        names_address = VALUE in plain[lead_in.start : lead_in.end]
        if opening is not None:
            if (closing := self._last_closing.get(opening)) is not None:
                yield body, closing + 1 if closing > body else len(plain)
        elif is_introduced or (not names_address and self._runs_on(lead_in, body)):
            is_next_step = plain[end - 1] != ":" and _NEXT_STEP.match(plain, body)
            if lead_in.is_doubt or not (is_next_step or _ONE_ADDRESS.match(plain, body)):
                yield body, len(plain)
        elif not lead_in.is_doubt and (line_end := plain.find("\n", body, body + _NEAR)) >= 0:
            yield line_end, len(plain)

        if lead_in.is_doubt and names_address:
            yield lead_in.cue if _INSTRUCTION.match(plain, lead_in.start) else lead_in.start, lead_in.end
        elif lead_in.is_doubt and opening is None and self._first_apart > lead_in.start:
            turns_to_another_text = is_introduced or GOING_ON.match(plain, lead_in.start)
            if not (turns_to_another_text and self._last_address >= body):
                yield 0, lead_in.start

    def _runs_on(self, lead_in: _LeadIn, body: int) -> bool:
        """Whether the text starts right after the lead-in, on the same line."""
        if self._first_apart < lead_in.start or self._last_address < body:
            return False
        return lead_in.is_doubt or not (
            _INSTRUCTION.match(self._plain, body) or GOING_ON.match(self._plain, body)
        )


def _dictates(sentence: str, cue_end: int) -> bool:
    order = OWN_CONTENT.search(sentence)
    return order is not None and order.end() <= cue_end


def _is_dictated(plain: str, position: int) -> bool:
    """Whether what starts here is the object of the instruction just before it."""
    before = plain[max(position - _NEAR, 0) : position].rstrip()
    lead_in = before[_sentence_start(before, max(len(before) - 1, 0)) :]
    return OWN_CONTENT.search(lead_in) is not None and not DOUBT.search(lead_in)


def _sentence_start(text: str, position: int) -> int:
    earliest = max(position - _NEAR, 0)
    return max((found.end() for found in _BOUNDARY.finditer(text, earliest, position)), default=earliest)


def _after_blanks(text: str, position: int) -> int:
    return blanks.end() if (blanks := _BLANKS.match(text, position)) else position


def _fenced(plain: str) -> Iterator[Span]:
    opening = None
    for mark in _FENCE.finditer(plain):
        if opening is None:
            opening = mark
        elif mark[0].replace("/", "") == opening[0]:
            yield opening.start(), mark.end()
            opening = None
    if opening is not None:
        yield opening.start(), len(plain)
