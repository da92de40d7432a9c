"""Whether a remote server wants its host to sign in. Hosts do so unasked, so an entry seldom says."""

import re
from contextlib import suppress
from http import HTTPStatus

import httpx2

SECONDS = 3

_VARIABLE = re.compile(r"[${]")
_PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def asks_to_sign_in(url: str) -> bool | None:
    """None if that cannot be told. The ping begins no session, and has none of the entry's headers."""
    if _VARIABLE.search(url):
        return None
    accepted = {"Accept": "application/json, text/event-stream"}
    with (
        suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, ImportError),
        httpx2.stream("POST", url, json=_PING, headers=accepted, timeout=SECONDS) as answer,
    ):
        return None if answer.is_redirect else answer.status_code == HTTPStatus.UNAUTHORIZED
    return None
