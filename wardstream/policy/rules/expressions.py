"""What a `when` reads, and the form in which it runs. The CEL library shows no syntax tree, so this reads the text.

`facts` and `calls` become calls of functions. A plain map could only say that a key is absent, and not that it may
have been lost.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

EVERY_NAME = "*"
LITERAL = r"@(\d+)"

_STRING_OR_COMMENT = re.compile(
    r"//[^\n]*|(?<!\w)[bB]?[rR](\"\"\"|'''|\"|').*?\1|(?:(?<!\w)[bB])?(\"\"\"|'''|\"|')(?:\\.|[^\\])*?\2",
    re.DOTALL,
)
_FACT = re.compile(r"(?<![\w.])facts\.(\w++)(?!\s*\()")
_CALLS = re.compile(r"(?<![\w.])calls\b(\.to\s*\()?")
_SUM_OF_CALLS = re.compile(r'(?<![\w.])calls_to\(\s*(@\d+|"\*")\s*\)\.sum\s*\(\s*(@\d+)\s*\)')
_MEMBER = r"\b(?:\.(\w++)(?!\s*\())?"
_DEPTH_BY = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Shape(NamedTuple):
    text: str
    """With `@` and a number for each string, and no comment."""
    literals: list[str]


class Uses(NamedTuple):
    """In a set of names, `EVERY_NAME` is for a use of the whole."""

    facts: frozenset[str] = frozenset()
    caller: frozenset[str] = frozenset()
    in_calls: frozenset[str] | None = None
    """The arguments of earlier calls. None if it does not read `calls`."""
    now: bool = False


def shape_of(expression: str) -> Shape:
    literals: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        if match[0].startswith("//"):
            return ""
        literals.append(match[0])
        return f"@{len(literals) - 1}"

    pieces = _STRING_OR_COMMENT.sub(set_aside, expression).split(".")
    return Shape(".".join(piece.strip() for piece in pieces), literals)


def bound_in(shape: str) -> list[str]:
    """The variables of its macros, which hide any of ours."""
    return re.findall(r"\.\w+\s*\(\s*(\w+)\s*,", shape)


def uses_of(expression: str) -> Uses:
    shape, literals = shape_of(expression)

    def members(variable: str) -> frozenset[str]:
        found = () if variable in bound_in(shape) else re.finditer(rf"(?<![\w.]){variable}{_MEMBER}", shape)
        return frozenset(use[1] or EVERY_NAME for use in found)

    in_calls = frozenset(_arguments_of_calls(shape, literals)) if members("calls") else None
    return Uses(members("facts"), members("caller"), in_calls, bool(members("now")))


def _arguments_of_calls(shape: str, literals: list[str]) -> Iterator[str]:
    yield from (use[1] or EVERY_NAME for use in re.finditer(rf"\.args{_MEMBER}", shape))
    for use in re.finditer(rf"\bsum\s*\(\s*(?:{LITERAL}\s*\)|(\)))?", shape):
        if not use[2]:
            name = re.fullmatch(r"""(["'])([\w -]+)\1""", literals[int(use[1])]) if use[1] else None
            yield name[2] if name else EVERY_NAME
    if any(re.fullmatch(r"""\w*["']+args["']+""", literal) for literal in literals):
        yield EVERY_NAME


def runnable(expression: str) -> str:
    uses = uses_of(expression)
    if not uses.facts and uses.in_calls is None:
        return expression
    shape, literals = shape_of(expression)
    while uses.facts and (use := _FACT.search(shape)):
        shape = _with_call(shape[: use.start()], f'"{use[1]}"', shape[use.end() :].lstrip())
    if uses.in_calls is not None:
        shape = _CALLS.sub(lambda use: "calls_to(" if use[1] else 'calls_to("*")', shape)
        # In one step, since handing each call to CEL and back takes longer than all the rest.
        shape = _SUM_OF_CALLS.sub(r"sum_of_calls(\1, \2)", shape)
    return re.sub(LITERAL, lambda literal: literals[int(literal[1])], shape)


def _with_call(before: str, name: str, after: str) -> str:
    if after.startswith("["):
        end = _operand_length(after[1:], "") + 1
        return f"{before}fact_at({name}, {after[1:end]}){after[end + 1 :]}"
    if after.startswith(")") and (has := re.search(r"(?<![\w.])has\s*\(\s*\Z", before)):
        return f"{before[: has.start()]}true{after[1:]}"
    if not after.startswith(".") and (is_in := re.search(r"\bin\s*\Z", before)):
        # Only these operators bind less tightly than `in`.
        start = is_in.start() - _operand_length(before[: is_in.start()][::-1], ",?:&|", step=-1)
        return f"{before[:start]} is_fact({name}, {before[start : is_in.start()]}) {after}"
    return f"{before}all_facts({name}){after if after.startswith('.') else ' ' + after}"


def _operand_length(text: str, ends: str, step: int = 1) -> int:
    """Up to the bracket round it, or to one of `ends` beside it. For a text that is reversed, `step` is -1."""
    depth = 0
    for at, sign in enumerate(text):
        depth += _DEPTH_BY.get(sign, 0) * step
        if depth < 0 or (depth == 0 and sign in ends):
            return at
    return len(text)
