"""A way past FastAPI for the two routes that every step of an agent calls. Its routing costs half a decision."""

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from wardstream.errors import WardstreamError
from wardstream.gateway.exchange import Service, respond_to_failure
from wardstream.gateway.routes.verdicts import classify, gate

_ENDPOINTS = {"/v1/gate": gate, "/v1/classify": classify}


class Shortcut:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or (endpoint := _ENDPOINTS.get(scope["path"])) is None:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await endpoint(self._service, request)
        except Exception as error:
            await (await respond_to_failure(request, error))(scope, receive, send)
            if not isinstance(error, WardstreamError | ClientDisconnect):
                raise  # So that the server logs it.
            return None
        return await response(scope, receive, send)
