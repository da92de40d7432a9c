"""Backslash escapes, as `$'…'`, `echo -e` and `printf` read them."""

import re

from wardstream.policy.shell.budget import Budget
from wardstream.policy.shell.values import HIDDEN, NAME, clean

_ESCAPE = r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|%s|c.|.)"
_C_ESCAPE = re.compile(_ESCAPE % "[0-7]{1,3}", re.DOTALL)
_ECHO_ESCAPE = re.compile(_ESCAPE % "0?[0-7]{1,3}", re.DOTALL)
_LETTERS = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))
_CONVERSION = re.compile(r"(%[-+ #0-9.*]{0,12}[a-zA-Z%])")


def unescape(text: str, budget: Budget, *, like_echo: bool = False) -> str:
    budget.spend(text.count("\\") // 8)
    return (_ECHO_ESCAPE if like_echo else _C_ESCAPE).sub(_character, text)


def _character(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8) & 0xFF)
    if len(code) == 1:
        return _LETTERS.get(code, match[0])
    if code[0] == "c":
        return chr(ord(code[1]) & 0x1F)
    return clean(chr(min(int(code[1:], 16), 0x10FFFF)))


def printf(template: str, arguments: list[str], budget: Budget) -> str:
    """What `printf` prints. It repeats the template until the arguments are used up."""
    pieces = _CONVERSION.split(template)
    waiting = arguments[::-1]
    printed: list[str] = []
    while True:
        before = len(waiting)
        budget.spend(len(pieces), len(template))
        for position, piece in enumerate(pieces):
            if position % 2 == 0:
                printed.append(unescape(piece, budget))
            elif piece == "%%":
                printed.append("%")
            else:
                printed.append(_convert(piece, waiting.pop() if waiting else "", budget))
        if len(waiting) in (0, before):
            return "".join(printed)


def _convert(conversion: str, argument: str, budget: Budget) -> str:
    if conversion[-1] in "diuf":
        return argument if conversion == "%d" and argument.isdigit() else NAME
    if conversion == "%b":
        return unescape(argument, budget, like_echo=True)
    return argument if conversion[-1] in "sq" and "." not in conversion else HIDDEN
