"""What an agent framework hands to a tool beside the model's arguments. It is neither judged nor recorded.

Classes are known by package and name, as none of the frameworks need be installed.
"""

import inspect
import typing
from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace, UnionType
from typing import Any

_CONTEXTS = {
    "pydantic_ai.RunContext",
    "agents.RunContextWrapper",
    "langchain_core._DirectlyInjectedToolArg",
    "langchain_core.BaseCallbackManager",
    "langchain_core.BaseRunManager",
    "langgraph.Runtime",
    "langgraph.BaseStore",
    "mcp.Context",
    "mcp.ServerRequestContext",
    "fastmcp.Context",
}
_MARKERS = {"langchain_core.InjectedToolArg", "mcp.Resolve"}
# Only LangGraph looks inside a union. There, any other marker leaves the argument to the model.
_MARKERS_IN_A_UNION = {"langgraph.InjectedState", "langgraph.InjectedStore"}
_JSON_TYPES = (str, int, float, bool, list, dict, type(None))


def is_context(value: object) -> bool:
    """By its class, which no JSON from a model can imitate. LangChain's config is a dict that holds one."""
    held = value.get("callbacks") if type(value) is dict else value
    return not _CONTEXTS.isdisjoint(_lineage(_class_of(held)))


def is_context_type(hint: object) -> bool:
    return not _CONTEXTS.isdisjoint(_lineage(_class_of(typing.get_origin(hint) or hint)))


def is_declared_injected(function: Callable[..., Any], parameter: inspect.Parameter) -> bool:
    hint = resolved(parameter.annotation, function)
    if typing.get_origin(hint) in (typing.Union, UnionType):
        return any(_is_marked(choice, _MARKERS_IN_A_UNION) for choice in typing.get_args(hint))
    is_config = isinstance(hint, type) and _name_of(hint) == "langchain_core.RunnableConfig"
    return is_config or _is_marked(hint, _MARKERS)


def is_receiver(function: Callable[..., Any], parameter: inspect.Parameter, value: object) -> bool:
    """Whether a first argument is a method's own object or class. A model's may be named `cls` too."""
    if parameter.name not in ("self", "cls") or type(value) in _JSON_TYPES:
        return False
    owner = getattr(function, "__qualname__", "").split(".")[-2:-1]
    is_of_owner = any([kind.__name__] == owner for kind in _class_of(value).__mro__)
    return is_of_owner or parameter.annotation is parameter.empty


def _is_marked(hint: object, markers: set[str]) -> bool:
    notes = getattr(hint, "__metadata__", ())
    return any(not markers.isdisjoint(_lineage(_class_of(note))) for note in notes)


def resolved(annotation: object, function: Callable[..., Any]) -> object:
    """One annotation at a time, so that a name imported only for type checkers spoils no other."""
    while isinstance(function := inspect.unwrap(function), partial):
        function = function.func
    names = getattr(function, "__globals__", None) or getattr(type(function).__call__, "__globals__", {})
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, names, include_extras=True)["it"]
    except Exception:  # An annotation is any expression.
        return annotation


def _class_of(value: object) -> type:
    return value if isinstance(value, type) else type(value)


def _name_of(kind: type) -> str:
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"


@lru_cache(maxsize=1024)
def _lineage(kind: type) -> frozenset[str]:
    return frozenset(map(_name_of, kind.__mro__))
