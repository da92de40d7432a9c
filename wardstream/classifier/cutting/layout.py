"""A text as sentences. A cut takes whole ones within one value, so JSON and YAML keep their shape."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import yaml

from wardstream.topics import limits
from wardstream.topics.cuts import JSON_STRING

LONGEST_SENTENCE = 400
"""A longer one is divided at its next space."""
PAGE_TAGS = (
    "article|aside|blockquote|body|br|dd|div|dt|footer|form|h[1-6]|head|header|html|li|main|nav|ol|p|pre|section|"
    "span|table|td|th|title|tr|ul"
)

_LONGEST_NAME = 32
_LONGEST_REPR = 128 << 10
_WRAPPED_LINE = 60

_PYTHON_STRING = re.compile(rf"{JSON_STRING.pattern}|'(?:[^'\\]++|\\.)*+'", re.DOTALL)
_COLON = re.compile(r"\s*+:")
_YAML_OPENING = re.compile(r"""(?:[&!]\S*+\s*+)*+(?:["']|[|>].*+)?""")
# A key of JSON that does not parse or is inside a string, with the syntax round it, or the end of such JSON.
_QUOTE = r'(?<!\\)\\{0,7}+"'
_INNER_SYNTAX = re.compile(
    rf"(?:{_QUOTE})?[\]}}]{{0,8}}+,?\s?[\[{{]{{0,8}}+{_QUOTE}[\w-]{{1,{_LONGEST_NAME}}}+{_QUOTE}"
    rf":\s?\[?(?:{_QUOTE})?|{_QUOTE}[\]}}]++"
)
# A gap holds whole escapes, so that no cut splits one. Some sentences end with no space at all.
_GAP = re.compile(
    r"(?P<space>(?:\s|(?<!\\)\\++(?:[nrt]|(?=\s)))++)"
    r"|(?<=[\u3002\uff01\uff1f])|(?<=[a-z][.!?])(?=[A-Z][A-Za-z])|(?<!\\)(?=<!--)|(?<=-->)"
    rf"|(?<!\\)(?P<tag></?(?:{PAGE_TAGS})(?:\s[^<>]{{0,{LONGEST_SENTENCE}}}+)?/?>)"
)
_FULL_STOP = re.compile(r"""[.!?\u3002\uff01\uff1f][\\"')\]*]{0,4}\Z""")


class Sentence(NamedTuple):
    start: int
    end: int
    value: int
    """Which of the text's values it is in. Free text is one value."""
    paragraph: int
    line: int
    """As it was written, before any wrapping."""


class _Value(NamedTuple):
    start: int
    end: int
    is_folded: bool = False
    """YAML wraps long lines, and then writes a line end as two."""


def sentences_of(text: str) -> Iterator[Sentence]:
    paragraph = line = 0
    for number, value in enumerate(part for whole in _values(text) for part in _parts(text, whole)):
        paragraph, line = paragraph + 1, line + 1
        for start, end, line_ends in _divided(text, value):
            if end > start:
                yield Sentence(start, end, number, paragraph, line)
            paragraph, line = paragraph + (line_ends > 1), line + line_ends


def _values(text: str) -> list[_Value]:
    with suppress(ValueError, RecursionError):
        json.loads(text, parse_int=str)
        return _strings(text, JSON_STRING)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if len(text) <= _LONGEST_REPR and text.lstrip().startswith(("[", "{", "(")):
            ast.literal_eval(text.strip())
            return _strings(text, _PYTHON_STRING)
    with suppress(ValueError, yaml.YAMLError):
        if values := list(_yaml_values(text)):
            return values
    return [_Value(0, len(text))]


def _strings(text: str, string: re.Pattern[str]) -> list[_Value]:
    return [
        _Value(match.start() + 1, match.end() - 1)
        for match in string.finditer(text)
        if not (_COLON.match(text, match.end()) and _is_name(match[0][1:-1]))
    ]


def _is_name(key: str) -> bool:
    """Any other key may be an injection itself."""
    return len(key) <= _LONGEST_NAME and " " not in key


def _yaml_values(text: str) -> Iterator[_Value]:
    """Raises ValueError for free text, much of which is valid YAML."""
    if "\ufeff" in text:
        raise ValueError("the parser does not count a byte order mark")
    depth = done = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.ARGUMENTS_DEPTH:
            raise ValueError("deeper than any tool's result")
        if not (isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark):
            continue
        start, end = event.start_mark.index, event.end_mark.index
        is_key = _COLON.match(text, end) is not None
        if depth == 0 or (depth == 1 and is_key and " " in event.value) or "#" in text[done:start]:
            raise ValueError("free text, or a comment, which is in no value")
        done = end
        if not (is_key and _is_name(event.value)) and (opening := _YAML_OPENING.match(text, start, end)):
            yield _Value(opening.end(), end - (event.style in ("'", '"')), event.style != "|")
    if "#" in text[done:]:
        raise ValueError("a comment")


def _parts(text: str, value: _Value) -> Iterator[_Value]:
    start = value.start
    if text.find('":', value.start, value.end) >= 0:
        for syntax in _INNER_SYNTAX.finditer(text, value.start, value.end):
            yield value._replace(start=start, end=syntax.start())
            start = syntax.end()
    yield value._replace(start=start)


def _divided(text: str, value: _Value) -> Iterator[tuple[int, int, int]]:
    """Each sentence, and how many line ends follow it. A page's tag is a sentence of its own."""
    start = line = value.start
    for gap in _GAP.finditer(text, value.start, value.end):
        before, after = gap.span()
        space = gap["space"] or ""
        line_ends = space.count("\\n") + max(space.count("\n") - value.is_folded, 0)
        is_wrapped = (
            line_ends == 1
            and before - line >= _WRAPPED_LINE
            and (text[before - 1].isalpha() or text[before - 1] == ",")
            and text[after : after + 1].islower()
        )
        line = after if line_ends else line
        if (
            not space
            or (line_ends and not is_wrapped)
            or not 0 < before - start < LONGEST_SENTENCE
            or after == value.end
            or _FULL_STOP.search(text, max(before - 5, start), before)
        ):
            yield start, before, line_ends
            if gap["tag"]:
                yield before, after, 0
            start = after
    yield start, value.end, 0
