"""A Streamable HTTP server, through the SDK's transport. Its session would add the headers, so they are added here."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp.types import jsonrpc_message_adapter

from wardstream.errors import WardstreamError
from wardstream.proxies.mcp.messages import CALL, MESSAGE_SIZE, call_in, version_of
from wardstream.proxies.mcp.servers import SchemaOf
from wardstream.topics.encoding import Json, to_json

CONNECT_SECONDS = 30


# The SDK tells the client an error's name, and nothing more of it.
class ServerWantsCredentials(httpx2.RequestError):
    pass


class AnswerTooLargeOrCompressed(httpx2.RequestError):
    pass


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MESSAGE_SIZE:
                raise AnswerTooLargeOrCompressed("")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class Remote:
    def __init__(self, schema_of: SchemaOf) -> None:
        self._schema_of = schema_of
        self._handshake_id: object = None
        self._version: str | None = None
        self._has_lost_session = False
        self.streams: tuple[Any, Any]

    async def send(self, message: Json) -> None:
        if message.get("method") == "initialize":
            self._handshake_id, self._version = message.get("id"), None
        try:
            typed = jsonrpc_message_adapter.validate_json(to_json(message), by_name=False)
            await self.streams[1].send(
                SessionMessage(typed, ClientMessageMetadata(headers=self._headers(message)))
            )
        except (ValueError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            raise WardstreamError("the message cannot be sent over HTTP") from None

    async def lines(self) -> AsyncIterator[bytes]:
        async for received in self.streams[0]:
            if self._has_lost_session:
                break  # Only the client can begin another, which it does when it starts the proxy again.
            if isinstance(received, SessionMessage):
                message = received.message.model_dump(by_alias=True, exclude_unset=True)
                if "result" in message and message["id"] == self._handshake_id:
                    self._handshake_id, self._version = None, str(message["result"].get("protocolVersion"))
                yield received.message.model_dump_json(by_alias=True, exclude_unset=True).encode()
        raise WardstreamError("the server has ended the session")

    async def check(self, response: httpx2.Response) -> None:
        request = response.request
        if request.method == "POST":
            if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise ServerWantsCredentials("")
            self._has_lost_session |= (
                response.status_code == HTTPStatus.NOT_FOUND and MCP_SESSION_ID in request.headers
            )
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise AnswerTooLargeOrCompressed("")
        # The SDK limits each event of a stream.
        if response.is_error or not response.headers.get("Content-Type", "").startswith("text/event-stream"):
            response.stream = _Bounded(response.stream)

    def _headers(self, message: Json) -> dict[str, str]:
        if (version := version_of(message)) is None:
            headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if self._version else {}
            return {name: inbound.encode_header_value(value) for name, value in headers.items()}
        method, params = message["method"], message["params"]
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: method}
        if isinstance(subject := params.get(inbound.NAME_BEARING_METHODS.get(method, "taskId")), str):
            headers[inbound.MCP_NAME_HEADER] = subject
        headers = {name: inbound.encode_header_value(value) for name, value in headers.items()}
        if method == CALL:
            name, arguments = call_in(message)
            if inbound.find_invalid_x_mcp_header(schema := self._schema_of(name)) is None:
                headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        return headers


@asynccontextmanager
async def connected(url: str, headers: Mapping[str, str], schema_of: SchemaOf) -> AsyncIterator[Remote]:
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # Its lines quote the URL, which may hold a key.
    remote = Remote(schema_of)
    async with (
        httpx2.AsyncClient(
            headers={**headers, "Accept-Encoding": "identity"},
            # The client decides how long it waits, and cancels.
            timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"response": [remote.check]},
        ) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=MESSAGE_SIZE, keep_open_on_network_error=True
        ) as remote.streams,
    ):
        yield remote
