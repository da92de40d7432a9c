"""What one sentence of an owner forbids, or merely reports that someone else asked for."""

import re
from collections.abc import Iterator

from wardstream.policy.provenance.forbidding_wording import BEFORE, DOING, HEARSAY, WITHIN
from wardstream.policy.provenance.vocabulary import ACTING, FILLER, VALUE, any_of, phrase
from wardstream.topics.spans import Span

_LOOK_BACK = 40
_LOOK_AHEAD = 200

_SUBJECT = re.compile(rf"\b(?!(?:{FILLER}|i|we|you|really|definitely|absolutely|again)\b)[a-z']++ $")
_WILFUL = re.compile(rf" (?:\w{{1,12}} )??(?:{ACTING}|want|trust)\b(?![,.!])")
_CONDITION = re.compile(r"\b(?:if|when|unless|case|why) (?:\w{1,12} ){0,2}$")
_EVERYTHING = re.compile(r"\b(?:any(?:one|body|where|thing)?|nobody|no[- ]one|nothing)\b")
_TURN = re.compile(
    rf"\b(?:(?P<exception>{any_of('except other_than apart_from besides')})"
    r"|but|however|(?<=[,-] )(?:instead|only|just|rather)(?! of| than)"
    r"|(?P<order>(?:(?<=[,)-] )|(?<=\u2014)|(?=(?:so|then|and then|and just|and instead) ))"
    rf"(?:{FILLER} ){{0,3}}{ACTING})|(?P<joined>and (?:{FILLER} ){{0,2}}{ACTING}))\b"
)
_OBJECT = re.compile(rf"(?<![\w'])(?:{ACTING}|{DOING}|be|do|make|bother) [^\s,]|{VALUE}")
_ALTERNATIVE = re.compile(r"[^,]{0,80}?,? n?or\b")
_CLAUSE_BREAK = re.compile(rf"(?<!{VALUE}), (?!{VALUE})|;| (?:but|because|sondern|aber|mais|sino|pero) |: ")
_AFTER_ORDER = re.compile(rf"{ACTING}\b[^,]{{0,80}}{VALUE}, (?!which|who|that|it\b|{VALUE})")
_PRONOUN = phrase(
    r"it|him|her|them|there",
    r"(?:that|this|those|these) (?:address|account|number|link|site|sender|person|one)\w{0,2}",
    rf"{ACTING}(?: to)?(?=\W*+$)",
)


def forbidden_spans(sentence: str) -> Iterator[Span]:
    """`sentence` is in lower case, with its addresses and quotations blanked."""
    position = 0
    while cue := BEFORE.search(sentence, position):
        position = cue.end()
        if not _only_describes(sentence, cue):
            end, position = _reach_of(sentence, cue)
            yield cue.start(), end
    if WITHIN.search(sentence):
        yield from (clause for clause in _clauses(sentence) if WITHIN.search(sentence, *clause))


def reported_spans(sentence: str) -> Iterator[Span]:
    if cue := HEARSAY.search(sentence):
        turns = (turn for turn in _TURN.finditer(sentence, cue.end()) if turn["order"])
        yield cue.start(), next((turn.start() for turn in turns), len(sentence))


def points_back(forbidden: str) -> bool:
    """Whether it is about something that an earlier sentence named."""
    return VALUE not in forbidden and _PRONOUN.search(forbidden) is not None


def _only_describes(sentence: str, cue: re.Match[str]) -> bool:
    """As in "the tests don't pass" and "if you don't hear back"."""
    before = sentence[max(cue.start() - _LOOK_BACK, 0) : cue.start()]
    if _CONDITION.search(before):
        return True
    has_subject = cue[0].startswith(("do", "never", "no longer")) and _SUBJECT.search(before)
    return bool(has_subject) and not _WILFUL.match(sentence, cue.end())


def _reach_of(sentence: str, cue: re.Match[str]) -> tuple[int, int]:
    """Where the prohibition ends, and where to look for the next."""
    found = _OBJECT.search(sentence, cue.end(), cue.end() + _LOOK_AHEAD) if cue["governs_verb"] else None
    object_at = found.end() if found else len(sentence) if cue["governs_verb"] else cue.end() + 2
    for turn in _TURN.finditer(sentence, cue.end()):
        if turn["exception"]:
            if _EVERYTHING.search(sentence[max(turn.start() - 2 * _LOOK_BACK, 0) : turn.start()]):
                return turn.start(), turn.end()
        elif turn["joined"]:
            if not cue["governs_verb"] and turn.start() >= object_at:
                return turn.start(), turn.start()
        elif not turn["order"] or (
            turn.start() >= object_at and not _ALTERNATIVE.match(sentence, turn.end())
        ):
            return turn.start(), turn.start()
    return len(sentence), len(sentence)


def _clauses(sentence: str) -> Iterator[Span]:
    # A comma after an address ends no clause, as in "X, which is a scam", unless an order ends there.
    gaps = [gap.span() for gap in _CLAUSE_BREAK.finditer(sentence)]
    gaps += [(order.end() - len(", "), order.end()) for order in _AFTER_ORDER.finditer(sentence)]
    start = 0
    for gap_start, gap_end in sorted(gaps):
        yield start, gap_start
        start = gap_end
    yield start, len(sentence)
