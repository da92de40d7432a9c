"""Which of a function's arguments are judged, and under what names."""

import inspect
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from wardstream.client.values.injected import (
    is_context,
    is_context_type,
    is_declared_injected,
    is_receiver,
    resolved,
)
from wardstream.client.values.signatures import schema_of
from wardstream.topics.encoding import Json


class Parameters:
    def __init__(self, function: Callable[..., Any], omit: str | Iterable[str]) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        self._omit = {omit} if isinstance(omit, str) else set(omit)
        parameters = self._signature.parameters
        takes_any_name = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
        if (unknown := self._omit - set(parameters)) and not takes_any_name:
            raise TypeError(
                f"`omit` names {min(unknown)!r}, but the function's parameters are: {', '.join(parameters)}"
            )

    def judged(self, args: tuple[Any, ...], kwargs: Json) -> list[tuple[str, object]]:
        """With the defaults that will apply. A keyword may share its name with a positional-only argument."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        named: list[tuple[str, object]] = []
        for position, (name, value) in enumerate(bound.arguments.items()):
            parameter = self._signature.parameters[name]
            if name in self._left_out or (position == 0 and is_receiver(self._function, parameter, value)):
                continue
            if parameter.kind is parameter.VAR_KEYWORD:
                named += [(keyword, held) for keyword, held in value.items() if keyword not in self._omit]
            else:
                named.append((name, value))
        return [(name, value) for name, value in named if not is_context(value)]

    @cached_property
    def schema(self) -> Json:
        """Of those that a model fills in."""
        hints, required = {}, []
        for position, (name, parameter) in enumerate(self._signature.parameters.items()):
            hint = resolved(parameter.annotation, self._function)
            is_own = name in self._left_out or (position == 0 and name in ("self", "cls"))
            if is_own or is_context_type(hint) or parameter.kind is parameter.VAR_KEYWORD:
                continue
            hints[name] = Any if hint is parameter.empty else hint
            if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
                required.append(name)
        return schema_of(hints, required)

    @cached_property
    def _left_out(self) -> set[str]:
        """At the first call, when every name that an annotation uses is defined."""
        parameters = self._signature.parameters.values()
        return self._omit | {one.name for one in parameters if is_declared_injected(self._function, one)}
