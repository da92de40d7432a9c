"""JSON as wardstream writes it: ASCII only, so that any Python string survives, lone surrogates too."""

import hashlib
import json
from typing import Any, NoReturn

import msgspec

from wardstream.errors import Refusal

Json = dict[str, Any]


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False)
_canonical = json.JSONEncoder(separators=(",", ":"), allow_nan=False, sort_keys=True)
_strict = json.JSONDecoder(parse_constant=_refuse_constant)


def to_json(value: object) -> bytes:
    return _compact.encode(value).encode("ascii")


def own_json(value: object) -> bytes:
    """`to_json` at several times the speed, for values that are known to be JSON: it would write NaN as null."""
    try:
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:
        return to_json(value)
    return data if data.isascii() else to_json(value)


def read_own_json(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:  # msgspec refuses a lone surrogate.
        return json.loads(data)


def json_digest(value: object) -> str:
    """SHA-256 of a value, whatever the order of its keys."""
    return hashlib.sha256(_canonical.encode(value).encode("ascii")).hexdigest()


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def parse_object(data: bytes) -> Json:
    """Read a JSON object that came from outside."""
    try:
        value = _strict.decode(data.decode("utf-8-sig", "surrogatepass"))
    except UnicodeDecodeError as error:
        raise Refusal("invalid_json", f"not UTF-8 at byte {error.start}") from None
    except json.JSONDecodeError as error:
        raise Refusal("invalid_json", f"not valid JSON at character {error.pos + 1}: {error.msg}") from None
    except ValueError as error:
        raise Refusal("invalid_json", f"not valid JSON: {error}") from None
    except RecursionError:
        raise Refusal("too_large", "the JSON is nested too deeply") from None
    if not isinstance(value, dict):
        raise Refusal("invalid_json", "expected a JSON object")
    return value
