"""A `when` that compares with something that cannot be.

The CEL library shows no syntax tree, so this reads the text, with each string set aside.
"""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import get_args

from wardstream.policy.actions.matrix import RISK_OF_ACTION, TRUST_ORDER
from wardstream.policy.flaws import names
from wardstream.policy.flaws.flaw import Flaw, Place, first_sign
from wardstream.policy.flaws.values import REGEX_SIGNS
from wardstream.policy.rules.argument_rules import Mark
from wardstream.policy.rules.conditions import compile_condition, context_of, holds
from wardstream.policy.rules.expressions import shape_of

_FUNCTIONS = re.compile(
    "bool|bytes|double|duration|dyn|int|string|timestamp|type|uint|contains|endsWith|matches|size|startsWith"
    "|get(?:Date|DayOf(?:Month|Week|Year)|FullYear|Hours|Milliseconds|Minutes|Month|Seconds)"
    "|of|ofNonZeroValue|none|hasValue|value|or|orValue|sum"
)
_CLOSED_SETS: dict[str, Collection[str]] = {"trust": TRUST_ORDER, "marks": get_args(Mark)}
_ACTION_TYPES = (*RISK_OF_ACTION, "unknown")

_VARIABLE = r"(?<![\w.])(?P<name>trust|marks|action_type|tool|agent)(?:\[\d+\])?"
_TEXTS = r"(?P<texts>@\d+|\[[@\d,\s]*\])"
_IS = r"\s*(?:==|!=|\bin\b)\s*"
_STARTS, _ENDS = r"(?:\A|[(?:,&|])\s*", r"(?=\s*(?:\Z|[)?:,&|]))"
_COMPARISONS = (
    _STARTS + _VARIABLE + _IS + _TEXTS + _ENDS,
    _STARTS + _TEXTS + _IS + _VARIABLE + _ENDS,
    rf"{_VARIABLE}\.\w+\(\s*(?P<each>\w+)\s*,\s*(?P=each){_IS}{_TEXTS}{_ENDS}",
    rf"{_TEXTS}\.\w+\(\s*(?P<each>\w+)\s*,\s*(?P=each){_IS}{_VARIABLE}{_ENDS}",
)
_WRONG_TYPE = {
    r"marks\s*[=!]=\s*@|marks\.contains\(": 'marks is a list; write "exposed" in marks',
    r"calls\.\w++(?!\s*\()|calls\[@": 'calls is a list; write calls.to("TOOL")',
    r"now\s*[<>]=?\s*[@\d]": 'now is a timestamp; compare it with timestamp("2026-03-01T00:00:00Z")',
    r"trust\s*[<>]|trust\s*[=!]=\s*\d": 'levels of trust have no order here; write trust in ["low", "untrusted"]',
}
_SUM_AND_WHOLE = re.compile(
    r"\.sum\([^()]*\)\s*[-+]\s*(?:args\b|facts\b|\d++(?![.eE]))|\bargs\.[\w.]+\s*[-+]\s*calls\b.*\.sum\(",
    re.DOTALL,
)


def condition(expression: str, profiled: Collection[str], place: Place) -> Iterator[Flaw]:
    program = compile_condition(expression)
    shape, texts = _without_strings(expression)
    if not program.variables() and not holds(program, context_of({})):
        yield Flaw.sure(place, "it is never true")
    for function in program.functions():
        if re.fullmatch("[A-Za-z][A-Za-z0-9]*", function) and not _FUNCTIONS.fullmatch(function):
            yield Flaw.likely(place, f"there is no function {function!r}, and what fails counts as a match")
    for pattern, cause in _WRONG_TYPE.items():
        if re.search(rf"(?<![\w.])(?:{pattern})", shape):
            yield Flaw.sure(place, cause)
    if _SUM_AND_WHOLE.search(shape):
        yield Flaw.likely(place, "a sum is a double, and adding a whole number fails; wrap that in double()")
    if any("\b" in text for text in texts):
        yield Flaw.sure(place, r'in a CEL string, \b is a backspace; write r"\b", within single quotes')
    for number in re.findall(r"\.matches\(\s*@(\d+)\s*\)", shape):
        yield from first_sign(texts[int(number)], REGEX_SIGNS, place)
    for match in (match for form in _COMPARISONS for match in re.finditer(form, shape)):
        for number in re.findall(r"@(\d+)", match["texts"]):
            yield from _constant(match["name"], texts[int(number)], profiled, place)


def _without_strings(expression: str) -> tuple[str, list[str]]:
    shape, literals = shape_of(expression)
    texts = (compile_condition(literal).execute(context_of({})) for literal in literals)
    return shape, [text if isinstance(text, str) else "" for text in texts]


def _constant(variable: str, text: str, profiled: Collection[str], place: Place) -> Iterator[Flaw]:
    if variable in _CLOSED_SETS:
        if text not in (known := _CLOSED_SETS[variable]):
            yield Flaw.sure(place, f"{variable} is never {text!r}; there are {', '.join(known)}")
    elif variable == "action_type":
        if text not in _ACTION_TYPES:
            nearest = get_close_matches(text.lower(), _ACTION_TYPES, n=1, cutoff=0)[0]
            cause = f"the action type {text!r} is not built in; the nearest is {nearest!r}"
            # An agent may declare a type of its own, but that is put in lower case.
            yield Flaw(place, cause, text != text.strip().lower())
    elif "*" in text:
        yield Flaw.likely(place, f"* is no wildcard in a comparison; use the rule's `{variable}` key")
    elif variable == "tool" and text:
        yield from names.rule_tool(text, profiled, place)
