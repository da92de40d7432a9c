"""A function's arguments and result as the JSON and the text that get judged."""

import dataclasses
import inspect
import json
import os
from collections.abc import Callable, Collection, Mapping
from enum import Enum
from typing import Any

from pydantic import BaseModel

from wardstream.errors import Refusal
from wardstream.topics.encoding import Json


def arguments_of(function: Callable[..., Any], args: tuple[Any, ...], kwargs: Json) -> Json:
    """By name, with the defaults that will apply."""
    signature = inspect.signature(function)
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: Json = {}
    for position, (name, value) in enumerate(bound.arguments.items()):
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif position or name not in ("self", "cls"):
            named[name] = value
    arguments: Json = json.loads(_as_json(named))
    return arguments


def text_of(result: object) -> str:
    if isinstance(result, str):
        return result
    return result.decode(errors="replace") if isinstance(result, bytes) else _as_json(result)


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, default=_plain, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise Refusal(
            "invalid_request", f"a guarded call's values must be expressible as JSON: {error}"
        ) from None


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if hasattr(value, "__next__"):
        raise TypeError("an iterator cannot be read without using it up; pass a list")
    if type(value).__str__ is object.__str__ and type(value).__repr__ is object.__repr__:
        # Its text would be a memory address, which hides all that it holds.
        public = {
            name: held for name, held in getattr(value, "__dict__", {}).items() if not name.startswith("_")
        }
        return list(value) if isinstance(value, Collection) else public
    return str(value)
