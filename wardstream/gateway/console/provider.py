"""The OpenID Connect provider: the code flow with PKCE. Authlib speaks the protocol and checks the ID token.

A gateway keeps nothing between the two steps. The page keeps a random *attempt*, from which the state, the nonce and
the verifier follow, so only the tab that began a sign-in can finish it.
"""

import asyncio
import hashlib
import hmac
import logging
import os
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth

from wardstream.config.oidc import SECRET_VARIABLE, OidcSettings
from wardstream.errors import Refusal
from wardstream.gateway.console.people import Person, person_in
from wardstream.sinks.webhook.settings import is_loopback, url_fault
from wardstream.topics.encoding import utf8

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 15
KEPT_SECONDS = 300
"""The provider's description and its keys."""
AT_ONCE = 32
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")


def _derived(attempt: str, purpose: str) -> str:
    return hmac.new(utf8(attempt), purpose.encode(), hashlib.sha256).hexdigest()


class Provider:
    def __init__(self, settings: OidcSettings) -> None:
        self.settings = settings
        self._tls = ssl.create_default_context()
        self._client: Any = None
        self._kept_until = 0.0
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def address_for(self, attempt: str) -> str:
        secrets = {name: _derived(attempt, name) for name in ("state", "nonce", "code_verifier")}
        async with self._talking() as client:
            return str((await client.create_authorization_url(self.settings.console_url, **secrets))["url"])

    async def person_of(self, attempt: str, state: str, code: str) -> Person:
        settings = self.settings
        if not hmac.compare_digest(utf8(state), utf8(_derived(attempt, "state"))):
            raise Refusal("forbidden", "this sign-in was not begun in this tab")
        async with self._talking() as client:
            answer = await client.fetch_access_token(
                settings.console_url, code=code, code_verifier=_derived(attempt, "code_verifier")
            )
            if (claims := await client.parse_id_token(answer, _derived(attempt, "nonce"))) is None:
                raise ValueError("its answer has no ID token")
            is_short = settings.groups_claim not in claims or settings.name_claim not in claims
            if is_short and client.server_metadata.get("userinfo_endpoint"):
                # Authlib checks that both are about one person.
                claims = {**await client.userinfo(token={**answer, "userinfo": claims}), **claims}
            return person_in(claims, settings)

    @asynccontextmanager
    async def _talking(self) -> AsyncIterator[Any]:
        """Anyone may begin a sign-in, so a slow provider must not let them fill the operators' line."""
        if self._turns.locked():
            raise Refusal("overloaded", "too many sign-ins are under way; try again in a moment")
        try:
            async with self._turns, asyncio.timeout(PATIENCE_SECONDS):
                yield await self._described()
        except Exception as error:  # An answer of the wrong shape may raise anything.
            logger.warning("a sign-in through %s failed: %.300r", self.settings.issuer, error)
            if isinstance(error, AuthlibBaseError):
                raise Refusal(
                    "forbidden", "the provider's answer was not accepted; see the service's log"
                ) from None
            raise Refusal(
                "unavailable", "the provider gave no usable answer; see the service's log"
            ) from None

    async def _described(self) -> Any:
        if time.monotonic() < self._kept_until:
            return self._client
        settings = self.settings
        client = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=os.environ.get(SECRET_VARIABLE) or None,
            issuer=settings.issuer,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *settings.scopes])),
                "code_challenge_method": "S256",
                "verify": self._tls,
                "trust_env": not is_loopback(settings.issuer),
                "timeout": PATIENCE_SECONDS,
            },
        )
        found = await client.load_server_metadata()
        for name in (*_ENDPOINTS, *["userinfo_endpoint"] * bool(found.get("userinfo_endpoint"))):
            if fault := url_fault(found[name]):
                raise ValueError(f"its {name} {fault}")
        self._client, self._kept_until = client, time.monotonic() + KEPT_SECONDS
        return client
