"""JSON as wardstream writes it: ASCII only, so that any Python string survives, lone surrogates too."""

import hashlib
import json
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NoReturn

import msgspec

from wardstream.errors import Refusal
from wardstream.topics import limits

Json = dict[str, Any]

_KEY_SHOWN = 64


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False)
_canonical = json.JSONEncoder(separators=(",", ":"), allow_nan=False, sort_keys=True)


def to_json(value: object) -> bytes:
    return _compact.encode(value).encode("ascii")


def to_json_unchecked(value: object) -> bytes:
    """`to_json` at several times the speed, for values that are known to be JSON: it would write NaN as null."""
    try:
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:
        return to_json(value)
    return data if data.isascii() else to_json(value)


def parse_json_unchecked(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:  # msgspec refuses a lone surrogate.
        return json.loads(data)


def json_digest(value: object) -> str:
    """SHA-256 of a value, whatever the order of its keys."""
    return hashlib.sha256(_canonical.encode(value).encode("ascii")).hexdigest()


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def shown_key(key: str) -> str:
    """For an error's message."""
    return key[:_KEY_SHOWN] if key[:_KEY_SHOWN].isprintable() else ascii(key[:_KEY_SHOWN])


class RepeatedKey(Refusal):
    """Parsers differ on which value counts, so one could be judged and the other used."""

    def __init__(self, key: str) -> None:
        super().__init__("repeated_key", f'the key "{shown_key(key)}" is given twice in one object')
        self.sent: Json = {}
        """With the last value of each key. Only for finding the way back to the sender."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    value = dict(pairs)
    if len(value) < len(pairs):
        # A dict keeps the first place of each key, so the two part at the first repeat.
        raise RepeatedKey(next(key for (key, _), kept in zip_longest(pairs, value) if key != kept))
    return value


def _with_halves_joined(pairs: list[tuple[str, Any]]) -> Json:
    """Two surrogates that come as bytes stay apart here, and are one character to the next reader."""
    _without_repeats(
        [(key.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"), None) for key, _ in pairs]
    )
    return dict(pairs)


_strict = json.JSONDecoder(parse_constant=_refuse_constant, object_pairs_hook=_without_repeats)
_with_surrogates = json.JSONDecoder(parse_constant=_refuse_constant, object_pairs_hook=_with_halves_joined)
_lenient = json.JSONDecoder(parse_int=str, object_pairs_hook=_without_repeats)


def _decode(text: str, decoder: json.JSONDecoder) -> Any:
    try:
        return decoder.decode(text)
    except RepeatedKey as refusal:
        with suppress(ValueError, RecursionError):
            if isinstance(sent := json.loads(text), dict):
                refusal.sent = sent
        raise


def refuse_repeated_keys(text: str) -> None:
    """For JSON that another parser is about to read, and to which every other fault is left."""
    with suppress(ValueError, RecursionError):
        _decode(text, _lenient)


def parse_object(data: bytes) -> Json:
    """Read a JSON object that came from outside."""
    try:
        try:
            text, decoder = data.decode("utf-8-sig"), _strict
        except UnicodeDecodeError:
            text, decoder = data.decode("utf-8-sig", "surrogatepass"), _with_surrogates
        value = _decode(text, decoder)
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


def parse_bounded(data: bytes) -> Json:
    """Read a request. Its size in bytes says little of its cost: `{},` takes 72 once it is parsed."""
    if has_more_values(data, limits.EVENT_VALUES):
        raise Refusal("too_large", f"the JSON is over the limit of {limits.EVENT_VALUES:,} keys and values")
    return parse_object(data)


def has_more_values(data: bytes, limit: int) -> bool:
    """Keys count too. It builds none of them."""
    if len(data) <= limit or sum(map(data.count, b",:[{")) < limit:
        return False
    bare = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, b" \t\r\n")
    if bare.count(b'"') > 2 * limit:
        return True
    frame = "0".join(bare.decode("latin-1").split('"')[::2])
    return 1 + sum(map(frame.count, ",:[{")) - frame.count("[]") - frame.count("{}") > limit
