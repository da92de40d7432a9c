"""A property that is worked out once."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class once(Generic[Value]):
    """As `functools.cached_property`, which in Python 3.11 takes a lock that costs more than most values do."""

    def __init__(self, work_out: Callable[[Any], Value]) -> None:
        self._work_out = work_out
        self._name = work_out.__name__

    def __get__(self, instance: object, _: type | None = None) -> Value:
        value = instance.__dict__[self._name] = self._work_out(instance)
        return value
