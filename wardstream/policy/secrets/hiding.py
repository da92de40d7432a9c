"""How much of a supposed password may be hidden.

Anyone can write `password=` before a command or a receiver. So blanks, the shell's operators, expansions, addresses,
paths and flags stay in sight, and so does a word that may be the next command.
"""

import re
from collections.abc import Iterator

from wardstream.policy.secrets.shapes import Span, is_address, is_path

_PIECE = re.compile(r"[^\s;|&<>()]++")
_EXPANSION = re.compile(r"`|\$[({]|\{\{|[<>]\(|\$[A-Z][A-Z_]{2,}+(?![a-z0-9])|^\$[A-Za-z_]++(?![\w$])|^\$\d$")
_OPERATOR = re.compile(r"[;|&<>\n]")
_FLAG = re.compile(r"--?[a-z][a-z-]*+(?:=|$)")
_REST_OF_A_PASSWORD = re.compile(r"(?![a-z_.+-]++\d?$)[\w!@#%^*+-]++")
_BLANK = re.compile(r"\s")


def parts_to_hide(value: str, offset: int, *, is_one_word: bool) -> Iterator[Span]:
    """`is_one_word` says that the value is surely within quotes, so that no operator in it starts a command."""
    if expansion := _EXPANSION.search(value):
        value = value[: expansion.start()]
    pieces = list(_PIECE.finditer(value))
    is_plain = is_one_word and not (_OPERATOR.search(value) and _BLANK.search(value))
    if is_plain and not any(_tells_something(piece[0]) for piece in pieces):
        yield from ((offset + piece.start(), offset + piece.end()) for piece in pieces)
        return
    end = 0
    for piece in pieces:
        goes_on = _REST_OF_A_PASSWORD.fullmatch(piece[0]) and not _BLANK.search(value, end, piece.start())
        if _tells_something(piece[0]) or (piece.start() and not goes_on):
            return
        end = piece.end()
        yield offset + piece.start(), offset + end


def _tells_something(word: str) -> bool:
    return is_address(word) or is_path(word) or bool(_FLAG.match(word)) or word in ("*", "-")
