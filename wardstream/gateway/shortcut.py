"""A way past FastAPI's routing for the routes that every step of an agent calls. It costs a third of a verdict."""

from collections.abc import Awaitable, Callable, Mapping

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from wardstream.errors import WardstreamError
from wardstream.gateway.exchange import respond_to_failure

Endpoint = Callable[[Request], Awaitable[Response]]


class Shortcut:
    def __init__(self, app: ASGIApp, endpoints: Mapping[str, Endpoint]) -> None:
        self._app = app
        self._endpoints = endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or (endpoint := self._endpoints.get(scope["path"])) is None:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await endpoint(request)
        except (WardstreamError, ClientDisconnect) as error:
            response = await respond_to_failure(request, error)
        return await response(scope, receive, send)
