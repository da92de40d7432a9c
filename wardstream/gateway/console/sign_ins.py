"""Who is signed in to the console.

A sign-in is two random halves, and every request needs both. One is a cookie that scripts cannot read. The other is
kept by the page and sent as a header, which no other origin can do. A cookie alone would not be enough even with
SameSite: browsers send it to every port of a host, and an agent may well run a server on one of them.

A sign-in with a token is kept in memory. A person's is in the list of tokens, which all gateways share.
"""

import hashlib
import re
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple, Self

from fastapi import Request

from wardstream.errors import Refusal
from wardstream.topics.encoding import utf8

CSRF_HEADER = "x-wardstream-csrf"
LIFETIME_SECONDS = 12 * 3600
SIGN_INS_A_TOKEN = 32
_PERSONS = ".person"


class Halves(NamedTuple):
    cookie: str
    csrf: str

    @classmethod
    def new(cls, site: str, *, is_a_persons: bool = False) -> Self:
        """Two services on one host must not overwrite each other's cookie, so the page's half names it.

        A request's `Host` could not, since a proxy may give each gateway its own.
        """
        place = hashlib.sha256(utf8(site)).hexdigest()[:8]
        return cls(secrets.token_urlsafe(32), f"{place}.{secrets.token_urlsafe(32)}{_PERSONS * is_a_persons}")

    @property
    def is_a_persons(self) -> bool:
        return self.csrf.endswith(_PERSONS)

    @property
    def secret(self) -> str:
        return f"{self.cookie}\n{self.csrf}"

    def digest(self) -> bytes:
        return hashlib.sha256(utf8(self.secret)).digest()


class _SignIn(NamedTuple):
    token: str
    ends: float


class SignIns:
    """In memory only. The token is checked anew at each request, so revoking it ends its sign-ins."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._open: dict[bytes, _SignIn] = {}

    def open(self, token: str, site: str = "") -> Halves:
        now = self._clock()
        self._open = {digest: one for digest, one in self._open.items() if one.ends > now}
        own = [digest for digest, one in self._open.items() if one.token == token]
        if len(own) >= SIGN_INS_A_TOKEN:
            del self._open[own[0]]
        halves = Halves.new(site)
        self._open[halves.digest()] = _SignIn(token, now + LIFETIME_SECONDS)
        return halves

    def token_of(self, halves: Halves) -> str:
        found = self._open.get(halves.digest())
        if found is None or found.ends <= self._clock():
            raise ended()
        return found.token

    def close(self, halves: Halves) -> None:
        self._open.pop(halves.digest(), None)


def ended() -> Refusal:
    return Refusal("unauthorized", "the sign-in has ended")


def cookie_name(csrf: str) -> str:
    return "wardstream-" + re.sub("[^0-9a-f]", "", csrf[:8])


def require_own_page(request: Request) -> None:
    """Another origin can add the header only after a CORS preflight, which this service never grants."""
    is_foreign = request.headers.get("sec-fetch-site", "same-origin") != "same-origin"
    if is_foreign or CSRF_HEADER not in request.headers:
        raise Refusal("forbidden", "only the console's own page may send this")


def halves_of(request: Request) -> Halves:
    require_own_page(request)
    return sent_halves(request)


def sent_halves(request: Request) -> Halves:
    csrf = request.headers.get(CSRF_HEADER, "")
    return Halves(request.cookies.get(cookie_name(csrf), ""), csrf)
