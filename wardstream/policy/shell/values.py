"""Text with holes in it.

A value is an ordinary string in which one mark stands for each part that is only known at run time. The
marks are lone surrogates, which `clean` removes from all input, so a command cannot forge one.
"""

import re
from fnmatch import fnmatchcase

FETCHED = "\ud800"  # came from the network
HIDDEN = "\ud801"  # decoded, or computed in a way that is not followed
CONTENT = "\ud802"  # the contents of a local file, or a secret from the environment
UNKNOWN = "\ud803"  # an inherited variable, or a program's output
NAME = "\ud804"  # a number, or a relative name that does not climb out of its folder
_USER = "\ud805"
_START = "\ud806"
STAR, _ANY, _CLASS = "\ud807", "\ud808", "\ud809"  # unquoted *, ? and [

HOME = f"/home/{_USER}"
SOMEWHERE = f"/{_START}"  # a working folder that nobody named

_ORIGINS = (FETCHED, HIDDEN, CONTENT, UNKNOWN)
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNRESOLVED = re.compile(f"[{FETCHED}-{UNKNOWN}]")
_HOLE = re.compile(f"[{FETCHED}-{NAME}]")
_WILD = re.compile(f"[{FETCHED}-{NAME}{STAR}-{_CLASS}]")
_TO_GLOB = str.maketrans({"*": STAR, "?": _ANY, "[": _CLASS})
_FROM_GLOB = str.maketrans({STAR: "*", _ANY: "?", _CLASS: "["})
_BRACKETS = re.compile(f"{_CLASS}(?:{_CLASS}:[a-z]+:\\]|[^\\]]){{1,40}}+\\]")


def clean(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def as_glob(text: str) -> str:
    return text.translate(_TO_GLOB) if "*" in text or "?" in text or "[" in text else text


def without_globs(text: str) -> str:
    """The text that a program gets when a pattern matches no file."""
    return text if text.isascii() else text.translate(_FROM_GLOB)


def without_stray_brackets(text: str) -> str:
    """A `[` that nothing closes is not a glob, which is why it can be a command's name."""
    return text if "]" in text else text.replace(_CLASS, "[")


def is_unresolved(text: str) -> bool:
    return not text.isascii() and _UNRESOLVED.search(text) is not None


def has_holes(text: str) -> bool:
    return not text.isascii() and _HOLE.search(text) is not None


def is_wild(text: str) -> bool:
    """Whether the text can stand for more than one name."""
    return not text.isascii() and _WILD.search(text) is not None


def derived_from(*texts: str) -> str:
    """The mark for something computed from these texts: the most worrying origin among them."""
    return next((mark for mark in _ORIGINS if any(mark in text for text in texts)), UNKNOWN)


def one_of(texts: list[str]) -> str:
    """A value that stands for whichever of these the command picks."""
    distinct = list(dict.fromkeys(text for text in texts if text))
    if len(distinct) <= 1:
        return "".join(distinct)
    return derived_from(*distinct) if any(map(has_holes, distinct)) else HIDDEN


def could_name(wild: str, name: str) -> bool:
    """Whether a file name with globs or holes can turn out to be `name`."""
    if name.startswith(".") and not wild.startswith("."):
        return False
    pattern = _HOLE.sub("*", _BRACKETS.sub("?", wild))
    return matches(name, without_globs(pattern))


def matches(text: str, pattern: str) -> bool:
    """Glob matching for patterns that come from the command, where compiling each would cost too much."""
    if "[" in pattern and len(pattern) <= 32:
        return fnmatchcase(text, pattern)
    at = cursor = 0
    retry: tuple[int, int] | None = None
    while at < len(text):
        symbol = pattern[cursor : cursor + 1]
        if symbol == "*":
            cursor += 1
            retry = (at + 1, cursor)
        elif symbol in ("?", text[at]):
            at, cursor = at + 1, cursor + 1
        elif retry is None:
            return False
        else:
            at, cursor = retry
            retry = (at + 1, cursor)
    return not pattern[cursor:].strip("*")


def quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
