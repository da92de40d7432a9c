"""From a result to facts. The classify stage knows no policy, so it passes on all that a profile could ask for."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from wardstream.policy.actions.arguments import Leaf
from wardstream.policy.actions.profiles import Remembering
from wardstream.policy.secrets import mask_value
from wardstream.policy.state.knowledge import fact_id
from wardstream.topics import limits
from wardstream.topics.encoding import Json, to_json
from wardstream.topics.fields import depth_of
from wardstream.topics.reading import Objects

_EVERY_FIELD = "*"
_MOST_LEFT_OUT = 64
_DEEPEST = 32
_ABSENT: Any = object()


def objects_in(text: str, *, has_secrets: bool) -> Objects | None:
    """Of a result that is a JSON object, or a list that holds some."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        parsed = json.loads(text)
        objects = [one for one in (parsed if isinstance(parsed, list) else [parsed]) if isinstance(one, dict)]
        whole = to_json(objects)
    except (ValueError, RecursionError):
        return None
    if not objects:
        return None
    if not has_secrets and len(whole) <= limits.FACTS_SIZE and depth_of(objects) <= _DEEPEST:
        return Objects(whole.decode())
    left_out = _unfit_fields(objects, has_secrets=has_secrets)
    rest = to_json([{name: value for name, value in one.items() if name not in left_out} for one in objects])
    names = [*left_out]
    if len(names) > _MOST_LEFT_OUT or len(rest) > limits.FACTS_SIZE or mask_value(names) != names:
        return Objects("[]", [_EVERY_FIELD])
    return Objects(rest.decode(), sorted(names))


def _unfit_fields(objects: Sequence[Json], *, has_secrets: bool) -> set[str]:
    """Those that are too deep or hold a secret, and then the largest until the rest fits."""
    unfit, sizes = set(), Counter[str]()
    for name, value in (field for one in objects for field in one.items()):
        sizes[name] += len(to_json({name: value}))
        if depth_of([value]) > _DEEPEST:
            unfit.add(name)
    size = sum(taken for name, taken in sizes.items() if name not in unfit) + 3 * len(objects)
    for name, taken in sizes.most_common():
        if size > limits.FACTS_SIZE and name not in unfit:
            unfit.add(name)
            size -= taken
    for one in objects if has_secrets else ():
        rest = {name: value for name, value in one.items() if name not in unfit}
        masked = mask_value(rest)
        unfit.update(name for name, value in rest.items() if masked.get(name, _ABSENT) != value)
    return unfit


def key_text(value: object) -> str | None:
    """7, 7.0 and "7" are one key. None for what is no key, such as a number that may have been rounded."""
    is_rounded = isinstance(value, float) and not abs(value) < 2**53
    if isinstance(value, bool) or is_rounded or not isinstance(value, str | int | float):
        return None
    return Leaf((), value).text


def facts_learned(objects: Objects | None, wishes: Sequence[Remembering]) -> Json:
    """What a passed result adds to its session's `Facts`."""
    addition: dict[str, list[Any]] = {}
    for wish in wishes:
        for part, entry in _learned(objects, wish) if objects else ():
            addition.setdefault(part, []).append(entry)
    return addition


def _learned(objects: Objects, wish: Remembering) -> Iterator[tuple[str, Any]]:
    def is_left_out(path: str) -> bool:
        return not {path, path.partition(".")[0], _EVERY_FIELD}.isdisjoint(objects.left_out)

    def fields_of(one: Json) -> Json:
        return {path: value for path in wish.fields if (value := _at(one, path)) is not _ABSENT}

    keyed = ((key_text(_at(one, wish.key)), one) for one in json.loads(objects.text))
    found = {key: one for key, one in keyed if key is not None}
    if is_left_out(wish.key) or len(found) > limits.FACTS_A_SESSION:
        yield "forgets", wish.name  # It may be news about any key.
    elif any(map(is_left_out, wish.fields)):
        yield from (("drops", fact_id(wish.name, key)) for key in found)
    elif found:
        yield "learns", [wish.name, wish.fields, {key: fields_of(one) for key, one in found.items()}]


def _at(value: Any, path: str) -> Any:
    for step in [path] if path in value else path.split("."):
        value = value.get(step, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value
