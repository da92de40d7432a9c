"""Talking to the provider. Its keys are in the client's headers, which pass through here and go nowhere else."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

import aiohttp
from aiohttp import web
from yarl import URL

from wardstream.errors import Refusal, WardstreamError
from wardstream.proxies.identity import HEADER_PREFIX

CONNECT_SECONDS = 30
STREAM_SILENCE_SECONDS = 600

# They describe one connection, or a body before it was decompressed or edited.
_NOT_PASSED_ON = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
    *("proxy-authorization", "proxy-connection", "alt-svc"),
    *("content-length", "content-encoding", "accept-encoding"),
}


class UpstreamFailed(WardstreamError):
    """The provider gave nothing that can be judged."""


def base_url(given: str) -> str:
    try:
        url = URL(given)
        has_more = url.user or url.password or url.query_string or url.fragment
        if url.scheme in ("http", "https") and url.host and url.port and not has_more:
            return str(url).rstrip("/")
    except ValueError:
        pass
    # Not quoted, since it may hold a key.
    raise WardstreamError("must look like https://HOST or https://HOST/PATH, with no password or query")


def end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    dropped = _NOT_PASSED_ON | {name.strip() for name in headers.get("Connection", "").lower().split(",")}
    return [
        (name, value)
        for name, value in headers.items()
        if name.lower() not in dropped and not name.lower().startswith(HEADER_PREFIX)
    ]


class Upstream:
    def __init__(self, url: str) -> None:
        self._url = url
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),  # Or one client's cookies would go out with another's key.
            skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
        )

    @asynccontextmanager
    async def answer(
        self, request: web.Request, body: bytes, *, is_streamed: bool = False
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        # Keep-alives hide a silent stream from the client. Any other wait ends when the client leaves.
        silence = STREAM_SILENCE_SECONDS if is_streamed else None
        with blaming_upstream():
            answer = await self._session.request(
                request.method,
                URL(self._url + request.rel_url.raw_path_qs, encoded=True),
                data=body or None,
                headers=end_to_end(request.headers),
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=silence),
            )
        async with answer:
            if 300 <= answer.status < 400 and "Location" in answer.headers:
                # The client would follow it past the proxy, with nothing cut.
                raise UpstreamFailed("the upstream redirects: give --upstream the address that it has now")
            yield answer

    async def close(self) -> None:
        await self._session.close()


@contextmanager
def blaming_upstream() -> Iterator[None]:
    """aiohttp's own messages can quote the URL, whose query may hold a key."""
    try:
        yield
    except aiohttp.ClientConnectorError as error:
        cause = error.os_error.strerror or type(error.os_error).__name__
        raise UpstreamFailed(f"cannot reach the upstream at {error.host}:{error.port}: {cause}") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise UpstreamFailed(f"no whole answer from the upstream ({type(error).__name__})") from None
    except Refusal as refusal:
        raise UpstreamFailed(f"the upstream's answer cannot be judged: {refusal.message}") from None
