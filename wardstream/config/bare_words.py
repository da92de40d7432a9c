"""A word with no quotes means what its key takes: 0365 is a number of days, and also an account."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, TypeGuard, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue

from wardstream.config.yaml_text import Bare
from wardstream.policy.flaws import Flaw, Place
from wardstream.policy.rules.argument_rules import ArgumentRule, ValueTest
from wardstream.topics.encoding import Json

_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
_CODES = ("NO", "ON")  # Norway and Ontario.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]\d+)?")
_CURLY_QUOTED = re.compile("[\u2018\u201c\u201e].*[\u2019\u201d\u201c]", re.DOTALL)
_SELECTORS = ArgumentRule.model_fields.keys() - {"id", "outcome", "advice"}
_ONE_OR_MANY = ("agent", "equals", "glob")


def read_as(model: type[BaseModel], settings: Json) -> tuple[Json, list[Flaw]]:
    """The settings with each word settled, and the slips that only the file's own spelling shows."""
    reader = _Reader()
    return reader.read(settings, model, ()), reader.flaws


class _Reader:
    def __init__(self) -> None:
        self.flaws: list[Flaw] = []

    def read(self, given: object, annotation: object, place: Place) -> Any:
        kinds = _kinds_of(annotation)
        if isinstance(given, dict):
            entries = {str(key) if isinstance(key, Bare) else key: value for key, value in given.items()}
            for kind in kinds:
                if isinstance(kind, type) and issubclass(kind, BaseModel):
                    return {key: self._field(kind, entries, key, (*place, key)) for key in entries}
            return {key: self.read(one, _entry_of(kinds), (*place, key)) for key, one in entries.items()}
        if isinstance(given, list):
            return [self.read(one, _entry_of(kinds), (*place, index)) for index, one in enumerate(given)]
        return self._word(given, kinds, place) if isinstance(given, Bare) else given

    def _field(self, model: type[BaseModel], section: Json, key: str, place: Place) -> Any:
        field = next((one for name, one in model.model_fields.items() if (one.alias or name) == key), None)
        given = section[key]
        # A policy that is copied from the trail has every key, and means its empty ones.
        if model is ArgumentRule and key in _SELECTORS and not given and not section.keys() >= _SELECTORS:
            self._refuse(
                place, "it is empty, and so would match every call; fill it in, or leave the key out"
            )
        if model in (ArgumentRule, ValueTest) and key in _ONE_OR_MANY and _is_a_bare_list(given):
            is_of_words = all(len(part.split()) == 1 for part in given.split(","))
            self.flaws.append(
                Flaw(place, "this is one text; put several in [ ], or one in quotes", is_of_words)
            )
        if (model, key) == (ValueTest, "equals") and given is not None:
            is_negated = self.read(section.get("negate"), bool, place) is True
            words = given if isinstance(given, list) else [given]
            return [meaning for word in words for meaning in self._meanings(word, is_negated, place)]
        return self.read(given, field and field.annotation, place)

    def _meanings(self, word: object, is_negated: bool, place: Place) -> list[object]:
        """`equals` takes any type, so a word that may be either of two things is both."""
        if not isinstance(word, Bare):
            return [self.read(word, None, place)]
        text, as_value = self.read(word, str, place), self.read(word, bool | float, place)
        if _PLAIN_NUMBER.fullmatch(word):
            return [as_value]
        # Under `negate` the list is of what may pass, and 365 may be another account than 0365.
        is_meant = word not in _CODES and (isinstance(as_value, bool) or not is_negated)
        is_possible = not isinstance(as_value, float) or math.isfinite(as_value)
        return [text, as_value] if is_meant and is_possible and as_value != text else [text]

    def _word(self, word: Bare, kinds: frozenset[object], place: Place) -> object:
        if _CURLY_QUOTED.fullmatch(word):
            self._refuse(place, "curly quotes count as a part of the text; type straight ones")
        if isinstance(word.value, bool):
            return word.value
        if JsonValue in kinds:
            return word.value if _PLAIN_NUMBER.fullmatch(word) else str(word)
        if bool in kinds and word.lower() in _SWITCHES:
            return _SWITCHES[word.lower()]
        if kinds.isdisjoint((int, float)):
            return str(word)
        return self._number(word, place) if isinstance(word.value, float) else word.value

    def _number(self, word: Bare, place: Place) -> object:
        try:
            exact = Decimal(word)
        except InvalidOperation:
            return word.value
        if exact == Decimal(repr(word.value)) or "rules" not in place[:3] or math.isinf(float(exact)):
            return word.value
        if exact == exact.to_integral_value():
            return int(exact)
        self._refuse(place, "a fraction keeps 15 digits, and this one has more")
        return word.value

    def _refuse(self, place: Place, cause: str) -> None:
        self.flaws.append(Flaw.sure(place, cause))


def _is_a_bare_list(given: object) -> TypeGuard[Bare]:
    return isinstance(given, Bare) and "," in given


@cache
def _kinds_of(annotation: object) -> frozenset[object]:
    def within(one: object) -> Iterator[object]:
        origin = get_origin(one)
        if origin is Annotated:
            yield from within(get_args(one)[0])
        elif origin in (Union, UnionType):
            yield from (kind for member in get_args(one) for kind in within(member))
        elif origin is Literal:
            yield from map(type, get_args(one))
        else:
            yield one

    return frozenset(within(annotation))


def _entry_of(kinds: frozenset[object]) -> object:
    if JsonValue in kinds:
        return JsonValue
    return next((get_args(one)[-1] for one in kinds if get_origin(one) in (list, dict)), None)
