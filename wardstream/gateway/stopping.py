"""A request that a stopping service gives up gets a 503, which clients send again, and not uvicorn's 500."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wardstream.errors import Refusal
from wardstream.gateway.exchange import respond_with_refusal


class Stopping:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def noting_send(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            await self._app(scope, receive, noting_send)
        except asyncio.CancelledError:
            if has_begun:
                raise
            refusal = Refusal("unavailable", "the service is stopping; send this again once it is back")
            await respond_with_refusal(refusal)(scope, receive, send)
