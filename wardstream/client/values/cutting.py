"""A result with passages cut out of its strings. It keeps its types, and the tool's own objects are not changed."""

import copy
import dataclasses
import json
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from wardstream.client.values.plain import text_of
from wardstream.topics.cuts import Cuts, cut_json, cuts_in_json, remainder
from wardstream.topics.spans import Span


class CannotCut(Exception):
    """What is to go is in something that cannot be rebuilt without it."""


def cut_value(value: object, text: str, removed: Sequence[Span]) -> object:
    """`text` is the value as it was scanned. The new value is read again, so that no copy of a passage survives."""
    if isinstance(value, str | bytes):
        cuts, expected = {text: list(removed)}, remainder(text, removed)
    else:
        cuts = cuts_in_json(text, removed)
        expected = json.dumps(cut_json(json.loads(text), cuts), ensure_ascii=False)
    new = rebuilt(value, cuts)
    if expected == text or text_of(new) != expected:
        raise CannotCut
    return new


def rebuilt(value: Any, cuts: Cuts) -> Any:
    """The value itself where nothing in it is cut, or where its kind is not known."""
    if isinstance(value, str | bytes):
        if (text := text_of(value)) not in cuts:
            return value
        left = remainder(text, cuts[text])
        if isinstance(value, str):
            return left
        return left.encode() if text.encode() == value else value  # Binary data has no passages to cut.
    if isinstance(value, dict):
        return _mapping(value, cuts)
    if isinstance(value, list | tuple):
        items = [rebuilt(item, cuts) for item in value]
        return value if _are_same(items, value) else getattr(value, "_make", type(value))(items)
    if isinstance(value, BaseModel):
        changes = _changes(dict(value), cuts)
        return value.model_copy(update=changes) if changes else value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
        return _with_attributes(value, _changes(fields, cuts))
    if isinstance(value, SimpleNamespace):
        return _with_attributes(value, _changes(vars(value), cuts))
    return value


def _mapping(value: dict[Any, Any], cuts: Cuts) -> dict[Any, Any]:
    keys, items = ([rebuilt(one, cuts) for one in part] for part in (value, value.values()))
    if _are_same([*keys, *items], [*value, *value.values()]):
        return value
    new = copy.copy(value)
    new.clear()
    for key, item in zip(keys, items, strict=True):
        new[key] = item
    return new


def _changes(fields: dict[str, Any], cuts: Cuts) -> dict[str, Any]:
    return {name: new for name, old in fields.items() if (new := rebuilt(old, cuts)) is not old}


def _with_attributes(value: object, changes: dict[str, Any]) -> object:
    new = copy.copy(value) if changes else value
    for name, changed in changes.items():
        object.__setattr__(new, name, changed)  # A dataclass may be frozen.
    return new


def _are_same(new: Sequence[object], old: Sequence[object]) -> bool:
    return all(one is other for one, other in zip(new, old, strict=True))
