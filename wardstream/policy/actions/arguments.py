"""A call's arguments as a flat list of values, and the dotted patterns that pick some of them."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from wardstream.policy.secrets import find_secrets

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z_-]{0,40}\d{0,2}")
_ANY_INDEX = re.compile(r"\[\*?\]")

KEY_KEPT = 128
"""Of a key in a path. No tool has longer ones, and a path is looked at once for each value under it."""

Path = tuple[str | None, ...]
"""Keys, with None for each list on the way."""
Scalar = str | int | float | bool


class Leaf(NamedTuple):
    path: Path
    value: Scalar

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(step for step in self.path if step is not None)

    @property
    def text(self) -> str:
        if type(value := self.value) is str:
            return value
        if isinstance(value, bool):
            return str(value).lower()
        return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

    @property
    def argument(self) -> str | None:
        """A name that a verdict may show. A key can itself be data, such as an address, and then has none."""
        name = self.path[0] if self.path else None
        return name if name and _PLAIN_NAME.fullmatch(name) and not find_secrets(name) else None


def has_more_values(value: object, limit: int) -> bool:
    """Lists and mappings count too, since empty ones cost as much to walk."""
    waiting, count = [value], 0
    while waiting and count <= limit:
        node = waiting.pop()
        if isinstance(node, dict | list):
            count += len(node)
            waiting += node.values() if isinstance(node, dict) else node
    return count > limit


def leaves_of(value: object, path: Path = ()) -> Iterator[Leaf]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves_of(child, (*path, key[:KEY_KEPT]))
    elif isinstance(value, list):
        within = (*path, None)
        for child in value:
            yield from leaves_of(child, within)
    elif isinstance(value, Scalar):
        yield Leaf(path, value)


def keys_of(value: object, path: Path = ()) -> Iterator[Leaf]:
    """Every key, as a value of the mapping that holds it."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield Leaf(path, key)
            yield from keys_of(child, (*path, key[:KEY_KEPT]))
    elif isinstance(value, list):
        for child in value:
            yield from keys_of(child, (*path, None))


def pattern_picking(leaf: Leaf, patterns: Sequence[str]) -> str | None:
    """`a.b` picks all under b, through any lists on the way; `*` stands for any one key or list item."""
    for pattern in patterns:
        if _picks(_steps_of(pattern), leaf.path):
            return pattern
    return None


def may_pick_within(pattern: str, keys: Sequence[str]) -> bool:
    """Whether it could pick a value at these keys or under them, whatever is there."""
    parts = (part for key in keys for part in key.lower().split("."))
    for step, part in zip(_steps_of(pattern), parts, strict=False):
        if "*" in step:
            return (
                True  # It may stand for a list's item or for a key with dots, so the rest cannot be lined up.
            )
        if not fnmatchcase(part, step) and part != step:
            return False
    return True


@lru_cache(maxsize=4096)
def _steps_of(pattern: str) -> tuple[str, ...]:
    return tuple(_ANY_INDEX.sub("", pattern).lower().split("."))


@lru_cache(maxsize=4096)
def _picks(steps: tuple[str, ...], path: Path) -> bool:
    if not steps or not path:
        return not steps
    if path[0] is None:
        return _picks(steps, path[1:]) or (steps[0] == "*" and _picks(steps[1:], path[1:]))
    key = path[0].lower()
    if fnmatchcase(key, steps[0]) and _picks(steps[1:], path[1:]):
        return True
    # A key may have dots of its own.
    parts = tuple(key.split(".", len(steps)))
    return len(parts) > 1 and steps[: len(parts)] == parts and _picks(steps[len(parts) :], path[1:])
