"""The JSON Schema of a function's parameters, as far as their annotations tell."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from wardstream.topics.encoding import Json

_SAMPLES = ("default", "examples")


def schema_of(hints: Mapping[str, object], required: list[str]) -> Json:
    properties = {name: _schema_of_hint(name, hint) for name, hint in hints.items()}
    return {"type": "object", "properties": properties, "required": required}


def _schema_of_hint(name: str, hint: Any) -> object:
    try:
        schema = TypeAdapter(hint).json_schema(ref_template=f"#/properties/{name}/$defs/{{model}}")
    except Exception:  # An annotation is any expression.
        return {}
    return _without_samples(schema)


def _without_samples(node: object, are_names: bool = False) -> object:
    """A default may be a secret, or differ from one process to the next."""
    if isinstance(node, list):
        return [_without_samples(one) for one in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _without_samples(inner, key == "properties" and not are_names)
        for key, inner in node.items()
        if are_names or key not in _SAMPLES
    }
