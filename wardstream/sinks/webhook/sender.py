"""One POST for one alert."""

import os
import ssl
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Self

import aiohttp
from yarl import URL

from wardstream.sinks.webhook.alerts import Alert
from wardstream.sinks.webhook.attempts import Attempt
from wardstream.sinks.webhook.settings import is_loopback, receiver_id
from wardstream.sinks.webhook.signing import signed_headers

TIMEOUT_SECONDS = 30
"""Standard Webhooks recommends 15 to 30."""


class Sender:
    def __init__(self, url: str, keys: list[bytes]) -> None:
        # As it was typed: a token in the query may not survive being quoted anew.
        self._url = URL(url, encoded=True)
        self.receiver_id = receiver_id(url)
        self._keys = keys
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context()),
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
            headers={"Content-Type": "application/json", "User-Agent": "wardstream"},
            cookie_jar=aiohttp.DummyCookieJar(),
            # Through a proxy, plain HTTP would leave this machine after all.
            trust_env=not is_loopback(url),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def send(self, alert: Alert) -> Attempt:
        headers = signed_headers(self._keys, alert.id, int(time.time()), alert.body) if self._keys else {}
        try:
            async with self._session.post(
                self._url, data=alert.body, headers=headers, allow_redirects=False
            ) as answer:
                return _attempt_of(answer.status, answer.headers.get("Retry-After", ""))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return Attempt(None, _cause_of(error))


def _attempt_of(status: int, retry_after: str) -> Attempt:
    note = ", a redirect, which is not followed" if 300 <= status < 400 else ""
    return Attempt(status, f"HTTP {status}{note}", _seconds_in(retry_after))


def _seconds_in(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        date = parsedate_tz(retry_after)
        return max(mktime_tz(date) - time.time(), 0) if date else 0
    except (ValueError, OverflowError):
        return 0


def _cause_of(error: Exception) -> str:
    """Never the error's own text, which quotes the URL."""
    match error:
        case TimeoutError():
            return f"no answer in {TIMEOUT_SECONDS} s"
        case aiohttp.ClientConnectorCertificateError():
            return "the receiver's certificate is not trusted, or is for another name"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientConnectorDNSError():
            return "the receiver's name does not resolve"
        case OSError(errno=int(number)) if number > 0:
            return os.strerror(number).lower()
    return f"the request failed ({type(error).__name__})"
