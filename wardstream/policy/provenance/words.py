"""Whether the owner named a value, asked of digests alone.

A message leaves each word and each pair of neighbouring words. A value of several words was named if all of
its pairs were.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from wardstream.policy.senders.ids import fold_case

WORD = "word:"

# Where a script has no blanks, each character is a word.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u9fff"
_WORD = re.compile(
    rf"[{_UNSPACED}]|[^\s{_UNSPACED}\u2013\u2014\u3001-\u300f\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]+"
)
_EMPHASIS = re.compile(r"\*\*([^*]{1,256}+)\*\*")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u00ab\u00bb"
_BEFORE = _QUOTES + "([{<#@"
_AFTER = _QUOTES + ")]}>,;:!?."
_POSSESSIVE = re.compile(r"['\u2019]s$")
# A day, a year, a count, a time or an amount: these are in every prompt, and ids are often as short.
_SHORT_NUMBER = re.compile(r"[-+]?\d{1,4}(?:[.,:]\d+)*")


def words_of(text: str) -> Iterator[str]:
    for match in _WORD.finditer(text):
        # A word of punctuation alone, such as `..`, is kept as it is.
        yield fold_case(match[0].lstrip(_BEFORE).rstrip(_AFTER) or match[0])


def said_in(text: str) -> Iterator[str]:
    previous = None
    for word in words_of(_EMPHASIS.sub(r"\1", text)):
        for form in dict.fromkeys((word, _POSSESSIVE.sub("", word))):
            if any(map(str.isalnum, form)) and not _SHORT_NUMBER.fullmatch(form):
                yield f"{WORD}{form}"
            if previous is not None:
                yield f"{WORD}{previous} {form}"
        previous = word


def needed_for(value: str) -> list[str]:
    words = list(words_of(value))
    return [f"{WORD}{first} {second}" for first, second in pairwise(words)] or [f"{WORD}{''.join(words)}"]
