"""A call's arguments and result, whatever their Python types, as the JSON and the text that get judged."""

import dataclasses
import inspect
import io
import json
import math
import os
import sys
from collections import UserString
from collections.abc import Collection, Iterable, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel, RootModel

from wardstream.client.values.binary import SHORTEST_BINARY, stand_in, text_of_bytes, without_base64
from wardstream.client.values.injected import is_context
from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.encoding import Json, utf8

NOT_A_NUMBER = "not a number"
"""A text that is no number meets every bound of a rule. CEL would turn "NaN" back into one that meets none."""

SHORTEST_BINARY_ARGUMENT = 64 << 10
"""A model could have written a shorter string, so that is judged letter for letter where the call has room."""

_MOST_VALUES = 2_000_000
_LONGEST_INTEGER_BITS = 2048
_Pairs = Iterable[tuple[object, object]]


def arguments_of(named: Collection[tuple[str, object]]) -> Json:
    arguments: Json = _Reader(SHORTEST_BINARY_ARGUMENT).read(_Items(named))
    if len(utf8(_as_json(arguments))) > limits.ARGUMENTS_SIZE:
        arguments = _Reader(SHORTEST_BINARY).read(_Items(named))
    return arguments


def text_of(result: object, shortest_binary: float = SHORTEST_BINARY) -> str:
    plain = _Reader(shortest_binary, is_result=True).read(result)
    return str(plain) if isinstance(result, str | bytes) else _as_json(plain)


def _as_json(plain: object) -> str:
    return json.dumps(plain, ensure_ascii=False)


@dataclasses.dataclass
class _Items:
    """A mapping whose keys may repeat."""

    pairs: _Pairs


@dataclasses.dataclass
class _Reader:
    shortest_binary: float
    is_result: bool = False
    _values: int = 0
    _within: set[int] = dataclasses.field(default_factory=set)

    def read(self, value: object) -> Any:
        try:
            return self._plain(value)
        except Refusal:
            raise
        except RecursionError:
            raise Refusal("too_large", "a value is nested too deeply to be read") from None
        except Exception as error:  # From an object's own code. Its message could quote unscanned text.
            raise Refusal("invalid_request", f"reading a value raised {type(error).__name__}") from None

    def _plain(self, value: object) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise Refusal("too_large", f"there are more than {_MOST_VALUES:,} values")
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return without_base64(str.__str__(value), self.shortest_binary)
        if isinstance(value, int | float | Decimal):
            return _number(value)
        if id(value) in self._within:
            return "(a value that holds itself)"
        self._within.add(id(value))
        opened = self._opened(value)
        if isinstance(opened, _Items):
            plain: Any = self._mapping(opened.pairs)
        else:
            plain = [self._plain(item) for item in opened] if type(opened) is list else self._plain(opened)
        self._within.remove(id(value))
        return plain

    def _mapping(self, pairs: _Pairs) -> Json:
        """Keys that are written alike, such as 1 and "1", share a list, so that no value hides another."""
        by_name: dict[str, list[object]] = {}
        for key, value in pairs:
            name = plain if isinstance(plain := self._plain(key), str) else _as_json(plain)
            if not name.isascii():  # JSON writes a pair of surrogates as it does their character.
                name = name.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
            by_name.setdefault(name, []).append(self._plain(value))
        return {name: values[0] if len(values) == 1 else values for name, values in by_name.items()}

    def _opened(self, value: Any) -> object:
        """One step nearer to JSON."""
        if isinstance(value, _Items) or type(value) is list:
            return value
        if is_context(value):
            return f"({type(value).__name__})"
        if isinstance(value, Enum):
            return value.value
        if isinstance(value, bytes | bytearray | memoryview):
            return text_of_bytes(bytes(value), self.shortest_binary)
        if isinstance(value, BaseModel):
            return self._model(value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return _attributes(value, [field.name for field in dataclasses.fields(value)])
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if _is_a(value, "numpy", "ndarray", "generic") or _is_a(value, "pandas", "Series"):
            return _array(value)
        if isinstance(value, Mapping) or _is_a(value, "pandas", "DataFrame"):
            return _Items(value.items())
        if isinstance(value, Sequence | Set | ValuesView) and not isinstance(value, range | UserString):
            return list(value)
        if isinstance(value, io.BytesIO | io.StringIO):
            return value.getvalue()
        if isinstance(value, io.IOBase) and not self.is_result:
            return f"(the open file {getattr(value, 'name', 'with no name')})"
        return _other(value)

    def _model(self, model: BaseModel) -> object:
        """A result is shown as the model dumps it. A tool gets every field of an argument, dumped or not."""
        if self.is_result:
            with suppress(TypeError, ValueError):
                return model.model_dump(warnings=False)
        if isinstance(model, RootModel):
            return model.root
        return _Items([*model, *_attributes(model, type(model).model_computed_fields).pairs])


def _number(number: int | float | Decimal) -> object:
    if isinstance(number, int):
        # Python refuses to write a very long integer in decimal.
        return int(number) if number.bit_length() <= _LONGEST_INTEGER_BITS else hex(number)
    if isinstance(number, Decimal):
        return NOT_A_NUMBER if number.is_nan() else str(number)
    if math.isnan(number):
        return NOT_A_NUMBER
    return float(number) if math.isfinite(number) else json.dumps(number)


def _is_a(value: object, package: str, *names: str) -> bool:
    """With no import: if the package is not loaded, nothing is of its classes."""
    return any(isinstance(value, getattr(sys.modules.get(package), name, ())) for name in names)


def _array(array: Any) -> object:
    """Item by item, since its own text leaves out the middle. Many numbers are pixels or samples."""
    if array.dtype.kind in "biufc" and array.size >= SHORTEST_BINARY:
        return stand_in(sys.modules["numpy"].asarray(array).tobytes(), [])
    if _is_a(array, "pandas", "Series"):
        return _Items(array.items())
    if array.dtype.kind in "mM" and array.ndim == 0:
        return str(array)
    items = array.tolist()
    return float(items) if _is_a(items, "numpy", "floating") else items


def _attributes(value: object, names: Iterable[str]) -> _Items:
    return _Items([(name, getattr(value, name)) for name in names if hasattr(value, name)])


def _other(value: Any) -> object:
    if hasattr(type(value), "__next__"):
        raise Refusal("invalid_request", "an iterator cannot be read without using it up; make it a list")
    # The default text is a memory address, which hides all that the object holds.
    kind: Any = type(value)
    if kind.__str__ is not object.__str__ or kind.__repr__ is not object.__repr__:
        with suppress(Exception):
            return str(value)
    if isinstance(value, Collection):
        return list(value)
    slots = dict(inspect.getmembers_static(kind, inspect.ismemberdescriptor))
    names = {**getattr(value, "__dict__", {}), **slots}
    return _attributes(value, (name for name in names if not name.startswith("_")))
