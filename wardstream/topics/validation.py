"""Strict models for input from outside, and one-line accounts of what is wrong with it."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    GetCoreSchemaHandler,
    ValidationError,
    create_model,
    model_validator,
)
from pydantic_core import CoreSchema

from wardstream.errors import Refusal
from wardstream.topics.encoding import shown_key

Model = TypeVar("Model", bound=BaseModel)

_KEY_COMPARED = 64
_CAUSE_SHOWN = 2000
_KEYS_CHECKED = 64
_INNER_SCHEMAS = ("schema", "items_schema", "values_schema", "choices", "steps")


def _fail_fast(schema: Any) -> None:
    """As if every list and mapping in it were annotated with `FailFast`."""
    if isinstance(schema, list | tuple):
        for inner in schema:
            _fail_fast(inner)
    elif isinstance(schema, dict):
        if schema.get("type") in ("list", "tuple", "set", "frozenset", "dict"):
            schema["fail_fast"] = True
        _fail_fast([*map(schema.get, _INNER_SCHEMAS), *schema.get("fields", {}).values()])


class Strict(BaseModel):
    """It stops at the first faults. pydantic would list them all, at 2 KB each, and only one is ever told."""

    # An ignored key is dangerous here: a misspelt `source_id` would make a stranger the owner.
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _fail_fast(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _drop_most_unknown_keys(cls, given: object) -> object:
        if not isinstance(given, dict) or len(given) <= _KEYS_CHECKED:
            return given
        known = {field.alias or name for name, field in cls.model_fields.items()}
        unknown = islice((key for key in given if key not in known), _KEYS_CHECKED)
        return {key: given[key] for key in (*(known & given.keys()), *unknown)}


class Section(Strict):
    """A part of the configuration file."""

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_sections(cls, given: object) -> object:
        """A key whose entries are all commented out reads as null, and means the defaults."""
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields.items()
        sections = {name for name, field in fields if isinstance(field.default, dict | list | BaseModel)}
        return {key: value for key, value in given.items() if value is not None or key not in sections}


def overrides_of(section: type[Section]) -> type[Section]:
    """The same keys with the same checks, and null for each that is left as it is."""
    fields: dict[str, Any] = {
        name: (Annotated[field.annotation, *field.metadata, name] | None, None)
        for name, field in section.model_fields.items()
    }
    return create_model(f"{section.__name__}Overrides", __base__=Section, **fields)


def parse_as(model: type[Model], given: object) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise Refusal("invalid_request", describe(error, model)) from None


def describe(error: ValidationError, model: type[BaseModel]) -> str:
    """The first fault, with its path and, for an unknown key, the nearest valid one."""
    faults = error.errors(include_url=False)
    # A misspelt key is often also a missing one, and the spelling is the cause.
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    location = [step for step in fault["loc"] if step != "[key]"]
    if fault["type"] == "extra_forbidden":
        cause = f"unknown key; the nearest valid key is {_nearest_key(model, location)!r}"
    elif fault["type"] == "string_type" and isinstance(fault["input"], int | float):
        cause = "must be a string; put it in quotes"
    elif fault["type"] in ("model_type", "dict_type"):
        cause = "must be a mapping of keys to values"
    else:
        message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        cause = message[0].lower() + message[1:_CAUSE_SHOWN] + "…" * (len(message) > _CAUSE_SHOWN)
    return f"{dotted(location)}: {cause}" if location else cause


def dotted(location: Sequence[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{shown_key(step)}" for step in location)
    return "".join(steps).removeprefix(".")


def _nearest_key(model: type[BaseModel], location: Sequence[str | int]) -> str:
    *parents, key = location
    steps = iter(parents)
    for step in steps:
        annotation = model.model_fields[str(step)].annotation
        model, containers = next(_models_within(annotation), (model, 0))
        for _ in range(containers):
            next(steps, None)
    valid = [field.alias or name for name, field in model.model_fields.items()]
    return next(iter(difflib.get_close_matches(str(key)[:_KEY_COMPARED].lower(), valid, n=1, cutoff=0)), "")


def _models_within(annotation: object, containers: int = 0) -> Iterator[tuple[type[BaseModel], int]]:
    """The models in a type, each with the number of list or dict levels above it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, containers
    is_container = getattr(annotation, "__origin__", None) in (list, dict)
    for argument in get_args(annotation):
        yield from _models_within(argument, containers + is_container)
