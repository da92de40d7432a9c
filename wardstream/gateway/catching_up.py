"""A token that another gateway has just made works here too: a request with an unknown one waits for the news."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from wardstream.gateway.console.sign_ins import sent_halves
from wardstream.gateway.exchange import bearer_of
from wardstream.gateway.token_sharing import TokenSharing
from wardstream.gateway.tokens import Tokens


class CatchingUp:
    def __init__(self, app: ASGIApp, tokens: Tokens, sharing: TokenSharing) -> None:
        self._app, self._tokens, self._sharing = app, tokens, sharing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        token = bearer_of(request)
        if token is None and (halves := sent_halves(request)).is_a_persons:
            token = halves.secret
        if token and not self._tokens.knows(token):
            await self._sharing.next_round()
        await self._app(scope, receive, send)
