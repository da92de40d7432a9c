"""RFC 8785, the JSON Canonicalization Scheme, with two extensions for what it forbids and agents do send.

An integer keeps all its digits, or two long account numbers would share a digest. A lone surrogate is escaped.
Both come out as JavaScript's `JSON.stringify` writes them. The library refuses either, so it only writes the floats.
"""

from json.encoder import encode_basestring
from typing import Any

import rfc8785

_CONSTANTS = {None: "null", True: "true", False: "false"}


def canonical_json(value: object) -> bytes:
    """Of a value that was parsed from JSON. An infinity, such as 1e999 is read as, raises `ValueError`."""
    # Two halves that came apart are one character to the next reader.
    joined = _code_units(_text_of(value)).decode("utf-16-be", "surrogatepass")
    return joined.encode("utf-8", "backslashreplace")


def _text_of(value: Any) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        keys = sorted(value, key=_code_units)
        return "{" + ",".join([f"{encode_basestring(key)}:{_text_of(value[key])}" for key in keys]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_text_of, value)) + "]"
    if isinstance(value, float):
        return rfc8785.dumps(value).decode()
    return str(value) if type(value) is int else _CONSTANTS[value]


def _code_units(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")
