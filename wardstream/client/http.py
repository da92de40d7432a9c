"""Talking to a gateway."""

import asyncio
import os
import socket
import time
from collections.abc import AsyncGenerator
from urllib.parse import quote, urlsplit

import aiohttp

from wardstream.defaults import DEFAULT_HOST, DEFAULT_PORT
from wardstream.errors import NoVerdict, Refusal, WardstreamError, raise_if_refused
from wardstream.home import Home
from wardstream.topics import limits
from wardstream.topics.encoding import Json, parse_object, to_json

LONGEST_PAUSE_SECONDS = 1.0
_WORTH_ANOTHER_TRY = (429, 502, 503, 504)


def service_url(given: str | None = None) -> str:
    url = given or os.environ.get("WARDSTREAM_URL", "").strip()
    if not url:
        written = Home.from_environment().service_url
        url = written.read_text().strip() if written.exists() else f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise WardstreamError(f"the service's URL must look like http://HOST:PORT, not {url!r}")


def require_listener() -> None:
    """The transport would wait for a service that is restarting; a person wants to know at once."""
    url = service_url()
    parts = urlsplit(url)
    try:
        socket.create_connection(
            (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)), 5
        ).close()
    except OSError as error:
        raise NoVerdict(f"cannot reach the service at {url}: {error.strerror or error}") from None


def service_token(given: str | None, file_name: str) -> str:
    token = given or os.environ.get("WARDSTREAM_TOKEN")
    if not token:
        path = Home.from_environment().token(file_name)
        if not path.exists():
            raise WardstreamError(
                f"no token: set WARDSTREAM_TOKEN, or run `wardstream serve`, which writes {path}"
            )
        token = path.read_text(encoding="utf-8-sig")
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise WardstreamError("the token has characters that no wardstream token has")
    return token


class HttpTransport:
    def __init__(
        self, url: str | None = None, token: str | None = None, *, token_file: str = "agent"
    ) -> None:
        self._given_url, self._given_token, self._token_file = url, token, token_file
        self._url: str | None = None
        self._headers: dict[str, str] | None = None
        self._session: aiohttp.ClientSession | None = None

    async def ask(self, kind: str, fields: Json, seconds: float) -> Json:
        return await self.call("POST", f"/v1/{kind}", fields, seconds=seconds)

    async def approval(self, approval_id: str, wait: float, seconds: float) -> Json:
        path = f"/v1/approvals/{quote(approval_id, safe='', errors='replace')}?wait={wait:.3f}"
        return await self.call("GET", path, seconds=seconds, answer_after=wait)

    async def health(self, seconds: float) -> Json:
        try:
            return await self._attempt("GET", "/v1/health", None, {}, seconds)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NoVerdict(f"no answer from {self._url}: {_cause(error)}") from None

    async def call(
        self, method: str, path: str, fields: Json | None = None, *, seconds: float, answer_after: float = 0
    ) -> Json:
        """Send the same bytes until they are answered or refused, or the time is up."""
        body = None if fields is None else to_json(fields)
        deadline = time.monotonic() + answer_after + seconds
        pause = 0.05
        while True:
            # Half the time for one try, so that a request lost on a dead connection is sent again.
            patience = max(min(answer_after + seconds / 2, deadline - time.monotonic()), 0.05)
            try:
                return await self._attempt(method, path, body, self._authorisation(), patience)
            except Refusal as refusal:
                if refusal.status not in _WORTH_ANOTHER_TRY:
                    raise
                cause = refusal.message
            except (aiohttp.ClientError, TimeoutError) as error:
                cause = f"{self._url}: {_cause(error)}"
                self._url = None  # A restarted service may have written another.
            if time.monotonic() + pause >= deadline:
                raise NoVerdict(f"no verdict in {seconds:.0f} s: {cause}")
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def pages(self, method: str, path: str, fields: Json | None = None) -> AsyncGenerator[list[Json]]:
        """The lines of a streamed answer as they come, with no limit on how long it takes."""
        body = None if fields is None else to_json(fields)
        timeout = aiohttp.ClientTimeout(sock_connect=10)
        try:
            async with self._request(method, path, body, self._authorisation(), timeout) as response:
                if response.status != 200:
                    self._reply(response.status, await response.read())
                unfinished = b""
                async for chunk in response.content.iter_any():
                    *whole, unfinished = (unfinished + chunk).split(b"\n")
                    yield [raise_if_refused(parse_object(line)) for line in whole]
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NoVerdict(f"no whole answer from {self._url}: {_cause(error)}") from None

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()
            self._session = None

    async def _attempt(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], seconds: float
    ) -> Json:
        async with self._request(
            method, path, body, headers, aiohttp.ClientTimeout(total=seconds)
        ) as response:
            return self._reply(response.status, await response.read())

    def _request(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        timeout: aiohttp.ClientTimeout,
    ) -> "aiohttp.client._RequestContextManager":
        self._url = self._url or service_url(self._given_url)
        if self._session is None:
            # No limit on connections, or calls that wait for an approval would hold up the others.
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0), read_bufsize=limits.MIB
            )
        return self._session.request(
            method, self._url + path, data=body, headers=headers, timeout=timeout, allow_redirects=False
        )

    def _authorisation(self) -> dict[str, str]:
        if self._headers is None:
            token = service_token(self._given_token, self._token_file)
            self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        return self._headers

    def _reply(self, status: int, body: bytes) -> Json:
        try:
            reply = parse_object(body)
            if status == 200:
                return reply
            refusal = Refusal(reply["error"]["code"], reply["error"]["message"])
        except (Refusal, KeyError, TypeError):
            stranger = f"{self._url} answered HTTP {status}, and not as wardstream does"
            raise (
                Refusal("unavailable", stranger) if status in _WORTH_ANOTHER_TRY else NoVerdict(stranger)
            ) from None
        raise refusal


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, ConnectionRefusedError):
        return "nothing is listening; is `wardstream serve` running?"
    return str(error) or "timed out"
