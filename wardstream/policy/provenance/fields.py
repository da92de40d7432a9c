"""The structured fields of a tool's result: only where the whole of it is JSON, YAML or a Python literal."""

import ast
import json
import re
from collections.abc import Iterator

import yaml

from wardstream.policy.actions.arguments import KEY_KEPT, leaves_of
from wardstream.topics import limits

Field = tuple[tuple[str, ...], str]

_LONGEST_REPR = 128 << 10
_ERROR_KEYS = ("error", "errors", "exception", "traceback", "is_error", "iserror", "error_message")
_NO_ERROR = ("", "false", "null", "none", "~", "0")
_FAILURE_WORDS = {
    "status": ("error", "failed", "failure"),
    "type": ("error",),
    "ok": ("false",),
    "success": ("false",),
}
_PROSE_NAME = re.compile(
    r"(?:^|[^a-z])(?:body|text|contents?|description|messages?|subject|title|notes?|comments?|summary|snippet|"
    r"reviews?|memo|reference|bio|about|topic|purpose|html|markdown|stdout|stderr|output|details?|query)$"
)
_ID_NAME = re.compile(r"(?:^|[^a-z])(?:id|ids|ts)_?$")
_ACCOUNT_NAME = re.compile(r"account|acct|iban|phone|mobile|card|payee|wallet")
_ADDRESSEE_NAME = re.compile(r"recipient|(?:^|_)(?:to|b?cc|number)$")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _snake_case(name: str) -> str:
    return _CAMEL_HUMP.sub("_", name[-128:]).lower()


def is_prose(name: str) -> bool:
    """Whether a field holds what some person wrote, however short."""
    return " " in name or _PROSE_NAME.search(_snake_case(name)) is not None


def is_account_name(name: str) -> bool:
    return _ACCOUNT_NAME.search(_snake_case(name)) is not None


def is_addressee_name(name: str) -> bool:
    return is_account_name(name) or _ADDRESSEE_NAME.search(_snake_case(name)) is not None


def is_id_name(name: str) -> bool:
    """Under such a name, a long number is an id and not an account or a phone."""
    return _ID_NAME.search(_snake_case(name)) is not None and not is_addressee_name(name)


def fields_of(text: str) -> list[Field]:
    """Nothing for free text, or for a result that reports an error."""
    fields = every_field_of(text)
    return [] if any(reports_error(*field) for field in fields) else fields


def every_field_of(text: str) -> list[Field]:
    try:
        return list(_literal_fields(text) if text.lstrip()[:1] in "[{(" else _yaml_fields(text))
    except (yaml.YAMLError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return []


def reports_error(path: tuple[str, ...], value: str) -> bool:
    keys, said = [key[:32].lower() for key in path], value[:32].lower()
    if any(key in _ERROR_KEYS for key in keys):
        return said not in _NO_ERROR
    return len(keys) == 1 and said in _FAILURE_WORDS.get(keys[0], ())


def _literal_fields(text: str) -> Iterator[Field]:
    try:
        parsed = json.loads(text, parse_int=str, parse_float=str)
    except ValueError:
        # Python's repr looks like YAML, but read as YAML, a quote inside a value would start new fields.
        parsed = json.loads(json.dumps(ast.literal_eval(text.strip() if len(text) <= _LONGEST_REPR else "")))
    for leaf in leaves_of(parsed) if isinstance(parsed, dict | list) else ():
        if len(leaf.path) > limits.ARGUMENTS_DEPTH:
            raise ValueError("deeper than any tool's result")
        yield leaf.keys, leaf.text


def _yaml_fields(text: str) -> Iterator[Field]:
    """From the parser's events, so that no alias is expanded and no depth is built."""
    # For each open collection: whether it is a mapping, and the key whose value comes next.
    is_mapping: list[bool] = []
    keys: list[str | None] = []
    for event in yaml.parse(text, yaml.CBaseLoader):
        awaits_key = bool(keys) and is_mapping[-1] and keys[-1] is None
        if isinstance(event, yaml.CollectionStartEvent):
            if awaits_key or len(keys) >= limits.ARGUMENTS_DEPTH:
                raise ValueError("not the kind of YAML that a tool writes")
            is_mapping.append(isinstance(event, yaml.MappingStartEvent))
            keys.append(None)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            del is_mapping[-1], keys[-1]
        elif isinstance(event, yaml.ScalarEvent):
            if not keys:
                raise ValueError("free text")
            if awaits_key:
                keys[-1] = event.value[:KEY_KEPT]
                continue
            if len(keys) == 1 and " " in (keys[0] or ""):
                raise ValueError("a sentence with a colon in it")
            yield tuple(key for key in keys if key is not None), event.value
        if keys:
            keys[-1] = None
