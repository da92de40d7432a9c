"""Reading JSON whose shape is not to be relied on. What cannot be read is refused, since it cannot be judged."""

from typing import Any

from wardstream.errors import Refusal
from wardstream.topics.encoding import Json, has_more_values, parse_object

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
    found: Json = _at(holder, name, dict, "an object")
    return found


def text_at(holder: Json, name: str) -> str:
    found: str = _at(holder, name, str, "a string")
    return found


def index_at(holder: Json, name: str) -> int:
    found: int = _at(holder, name, int, "an integer")
    return found


def _at(holder: Json, name: str, kind: type, in_words: str) -> Any:
    """Null is as good as left out, and gives the kind's empty value."""
    if (value := holder.get(name)) is None:
        return kind()
    if type(value) is not kind:
        raise malformed(f"`{name}` must be {in_words}")
    return value
