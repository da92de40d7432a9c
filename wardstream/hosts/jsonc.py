"""JSON with comments and last commas, changed only where its value changes."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

from wardstream.errors import WardstreamError
from wardstream.topics.cuts import JSON_STRING
from wardstream.topics.encoding import shown_key

_BLANK = re.compile(r"(?:[ \t\r\n\ufeff]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(rf"{JSON_STRING.pattern}|[\w.+-]+", re.DOTALL)
_INDENT = re.compile(r"\r?\n[ \t]*\Z")
_ENDS = {"{": "}", "[": "]"}


@dataclass
class _Item:
    before: str
    label: str
    """In an object, the key with its colon, as written."""
    key: str
    node: "_Node"
    after: str = ""


@dataclass
class _Node:
    value: Any
    start: str
    """A bracket, or all of a scalar."""
    items: list[_Item] = field(default_factory=list)
    has_last_comma: bool = False
    end: str = ""

    def __str__(self) -> str:
        items = ",".join(f"{one.before}{one.label}{one.node}{one.after}" for one in self.items)
        return f"{self.start}{items}{',' * (self.has_last_comma and bool(self.items))}{self.end}"


class JsonFile:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._before = self._blank()
        self._root = self._node()
        self._after = self._blank()
        if self._at < len(text):
            self._fail("expected the end of the file")
        self.value = self._root.value

    def text_with(self, value: Any) -> str:
        return f"{self._before}{_changed(self._root, value)}{self._after}"

    def _node(self) -> _Node:
        if (start := self._text[self._at : self._at + 1]) not in _ENDS:
            return self._scalar()
        self._at += 1
        node, blank = _Node({} if start == "{" else [], start), self._blank()
        while not self._takes(_ENDS[start]):
            if node.items and not node.has_last_comma:
                self._fail(f"expected , or {_ENDS[start]}")
            node.items.append(item := self._item(node, blank))
            blank, node.has_last_comma = self._blank(), self._takes(",")
            if node.has_last_comma:
                item.after, blank = blank, self._blank()
        node.end = blank + _ENDS[start]
        return node

    def _item(self, parent: _Node, before: str) -> _Item:
        if isinstance(parent.value, list):
            parent.value.append((node := self._node()).value)
            return _Item(before, "", "", node)
        start, key = self._at, self._scalar().value
        self._blank()
        if not (isinstance(key, str) and self._takes(":")):
            self._fail("expected a key in double quotes, and a colon")
        if key in parent.value:
            self._fail(f'the key "{shown_key(key)}" is given twice')
        self._blank()
        item = _Item(before, self._text[start : self._at], key, self._node())
        parent.value[key] = item.node.value
        return item

    def _scalar(self) -> _Node:
        written = found[0] if (found := _SCALAR.match(self._text, self._at)) else ""
        try:
            node = _Node(json.loads(written), written)
        except ValueError:
            self._fail("expected a JSON value")
        self._at += len(written)
        return node

    def _blank(self) -> str:
        blank = found[0] if (found := _BLANK.match(self._text, self._at)) else ""
        self._at += len(blank)
        return blank

    def _takes(self, sign: str) -> bool:
        is_there = self._text.startswith(sign, self._at)
        self._at += is_there
        return is_there

    def _fail(self, cause: str) -> NoReturn:
        line = self._text.count("\n", 0, self._at) + 1
        raise WardstreamError(f"line {line}: {cause}")


def _changed(node: _Node, value: Any) -> _Node:
    if node.value == value:
        return node
    indent = _INDENT.search(node.items[-1].before) if node.items else None
    gap = indent[0] if indent else " "
    if isinstance(node.value, dict) and isinstance(value, dict):
        items, dropped = [], ""
        for one in node.items:
            if one.key in value:
                changed = _changed(one.node, value[one.key])
                items.append(_Item(dropped + one.before, one.label, one.key, changed, one.after))
            dropped = "" if one.key in value else dropped + _comments(one.before) + _comments(one.after)
        items += [
            _Item(gap, f"{json.dumps(key)}: ", key, _new(value[key], gap))
            for key in value
            if key not in node.value
        ]
    elif isinstance(node.value, list) and isinstance(value, list):
        last = shared_end(node.value, value)
        old, new = node.items[: len(node.items) - last], value[: len(value) - last]
        first = shared_end([one.node.value for one in reversed(old)], new[::-1])
        gone, added = old[first:], [_Item(gap, "", "", _new(one, gap)) for one in new[first:]]
        items = old[:first] + added + node.items[len(old) :]
        dropped = "".join(_comments(one.before) + _comments(one.after) for one in gone)
    else:
        return _new(value)
    return _Node(value, node.start, items, node.has_last_comma, dropped + node.end)


def shared_end(old: list[Any], new: list[Any]) -> int:
    """How many items at their ends are the same."""
    pairs = zip(reversed(old), reversed(new), strict=False)
    return next((count for count, (one, other) in enumerate(pairs) if one != other), min(len(old), len(new)))


def _comments(blank: str) -> str:
    return blank if blank.strip() else ""


def _new(value: Any, gap: str = " ") -> _Node:
    """What has objects or lists inside takes several lines, where its neighbours have a line each."""
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    indent = 2 if "\n" in gap and any(isinstance(one, dict | list) for one in children) else None
    return _Node(value, json.dumps(value, ensure_ascii=False, indent=indent).replace("\n", gap))
