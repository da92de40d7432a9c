"""Reading JSON whose shape is not to be relied on. What cannot be read is refused, since it cannot be judged."""

from typing import TypeVar

from wardstream.errors import Refusal
from wardstream.topics.encoding import Json, has_more_values, parse_object

Kind = TypeVar("Kind")

MOST_VALUES = 2_000_000


def parse_body(data: bytes) -> Json:
    if has_more_values(data, MOST_VALUES):
        raise Refusal("too_large", f"the JSON is over the limit of {MOST_VALUES:,} keys and values")
    return parse_object(data)


def malformed(cause: str) -> Refusal:
    return Refusal("invalid_request", cause)


def objects_at(holder: Json, name: str) -> list[Json]:
    if (value := holder.get(name)) is None:
        return []
    if not isinstance(value, list) or not all(isinstance(one, dict) for one in value):
        raise malformed(f"`{name}` must be a list of objects")
    return value


def object_at(holder: Json, name: str) -> Json:
    return value if type(value := holder.get(name)) is dict else _empty(name, value, {}, "an object")


def text_at(holder: Json, name: str) -> str:
    return value if type(value := holder.get(name)) is str else _empty(name, value, "", "a string")


def index_at(holder: Json, name: str) -> int:
    return value if type(value := holder.get(name)) is int else _empty(name, value, 0, "an integer")


def _empty(name: str, value: object, empty: Kind, in_words: str) -> Kind:
    """Null is as good as left out, and gives the kind's empty value."""
    if value is not None:
        raise malformed(f"`{name}` must be {in_words}")
    return empty
