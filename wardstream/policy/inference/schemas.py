"""The arguments that a JSON Schema describes, as a flat list."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from wardstream.topics import limits
from wardstream.topics.encoding import Json

_NODES_READ = 4096
_DEEPEST = 6
_SAID_READ = 300
_CHOICES_READ = 64
# Any other key would be a pattern of its own in a profile, or could hold anything in a listing.
_PLAIN_KEY = re.compile(r"[A-Za-z_$@][\w$@-]{0,63}", re.ASCII)


class Argument(NamedTuple):
    keys: tuple[str, ...]
    is_number: bool = False
    is_required: bool = False
    format: str = ""
    description: str = ""
    choices: tuple[str, ...] = ()

    @property
    def pattern(self) -> str:
        return ".".join(self.keys)


def is_plain(key: str) -> bool:
    return _PLAIN_KEY.fullmatch(key) is not None


def arguments_in(schema: Json) -> list[Argument]:
    """The shallowest first, and no switches. What a limit leaves out is still read from each call."""
    found: dict[Argument, None] = {}
    waiting: deque[tuple[Any, Argument]] = deque([(schema, Argument((), is_required=True))])
    budget = _NODES_READ
    while waiting and len(found) < limits.ARGUMENTS_A_TOOL:
        node, argument = waiting.popleft()
        node = node if isinstance(node, dict) else {}
        argument = _as_described(argument, node)
        inner = [one for _, one in zip(range(budget), _within(node, argument, schema), strict=False)]
        budget -= len(inner)
        waiting += inner
        if argument.keys and not inner and node.get("type") not in ("boolean", "null"):
            found[argument] = None
    return list(found)


def _as_described(argument: Argument, node: Json) -> Argument:
    said, form = node.get("description"), node.get("format")
    choices = [*_items(node.get("enum"))[:_CHOICES_READ], node.get("const")]
    return argument._replace(
        is_number=node.get("type") in ("integer", "number"),
        format=form if isinstance(form, str) else argument.format,
        description=argument.description or (said[:_SAID_READ] if isinstance(said, str) else ""),
        choices=tuple(one[:_SAID_READ] for one in choices if isinstance(one, str)),
    )


def _within(node: Json, argument: Argument, root: Json) -> Iterator[tuple[Any, Argument]]:
    if isinstance(reference := node.get("$ref"), str):
        yield _referred_to(reference, root), argument
    for key in ("anyOf", "oneOf", "allOf", "prefixItems", "items"):
        yield from ((one, argument) for one in _items(node.get(key)))
    if isinstance(properties := node.get("properties"), dict) and len(argument.keys) < _DEEPEST:
        required = {one for one in _items(node.get("required")) if isinstance(one, str)}
        for key, inner in properties.items():
            if is_plain(key):
                is_required = argument.is_required and key in required
                yield inner, Argument((*argument.keys, key), is_required=is_required)


def _items(given: object) -> list[Any]:
    return given if isinstance(given, list) else [given] if isinstance(given, dict) else []


def _referred_to(reference: str, root: Json) -> object:
    """Only within the schema itself."""
    node: Any = root if reference.startswith("#") else None
    for step in reference[:_SAID_READ].split("/")[1:]:
        node = node.get(step) if isinstance(node, dict) else None
    return node
