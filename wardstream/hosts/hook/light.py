"""What the hook needs of `json`, `socket`, `signal` and `hashlib`, taken from the C modules behind them.

Those four bring in `re`, `enum` and OpenSSL, which together take about as long to load as the interpreter does.
"""

from __future__ import annotations

import _json
import _signal
import _socket
import sys
from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

try:
    sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:  # A build that has only OpenSSL's.
    sha256 = __import__("hashlib").sha256


def loads(
    text: str | bytes, object_pairs_hook: Callable[[list[tuple[str, Any]]], object] | None = None
) -> Any:
    numbers = {"parse_int": int, "parse_float": float, "parse_constant": float}
    context: Any = SimpleNamespace(
        strict=True, object_hook=None, object_pairs_hook=object_pairs_hook, **numbers
    )
    try:
        bare = (text if isinstance(text, str) else text.decode()).strip(" \t\n\r")
        value, end = _json.make_scanner(context)(bare, 0)
        if end == len(bare):
            return value
    except (ValueError, StopIteration, SystemError):  # The last, where it lacks `json` to word an error.
        pass
    import json  # It knows other encodings, and says what is wrong.

    return json.loads(text, object_pairs_hook=object_pairs_hook)


def dumps(value: object, *, ensure_ascii: bool = True) -> str:
    quote = _json.encode_basestring_ascii if ensure_ascii else _json.encode_basestring
    return "".join(_json.make_encoder({}, _refuse, quote, None, ": ", ", ", False, False, True)(value, 0))


def _refuse(value: object) -> None:
    raise TypeError(f"JSON has no form for a {type(value).__name__}")


def connect(host: str, port: int, seconds: float) -> _socket.socket:
    """To the first of the host's addresses that answers."""
    failure = OSError(f"{host} has no address")
    # As bytes, since a str would import the IDNA codec.
    for family, kind, protocol, _, address in _socket.getaddrinfo(
        host.encode(), port, 0, _socket.SOCK_STREAM
    ):
        try:
            connection = _socket.socket(family, kind, protocol)
            connection.settimeout(seconds)
            connection.connect(address)
            return connection
        except OSError as error:
            failure = error
    raise failure


def on_alarm(handler: Callable[..., None]) -> None:
    _signal.signal(_signal.SIGALRM, handler)


def set_alarm(seconds: float) -> None:
    _signal.setitimer(_signal.ITIMER_REAL, seconds)
