"""The console's files, and signing in and out. Everything else that it does is a route of the API."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from wardstream.errors import Refusal
from wardstream.gateway.console.sign_ins import cookie_name, halves_of, require_own_page
from wardstream.gateway.exchange import Service, read_model, respond
from wardstream.gateway.tokens import Grant
from wardstream.topics.encoding import Json
from wardstream.topics.limits import SIGN_IN_SIZE
from wardstream.topics.validation import Strict

STATIC = Path(__file__).with_name("static")

# Not from `mimetypes`, whose answers depend on the machine.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses to turn any string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Credentials(Strict):
    token: str = Field(max_length=512)


def console_routes(service: Service) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    @router.get("/console/")
    async def to_console() -> Response:
        return RedirectResponse("/console")

    @router.get("/console")
    async def page() -> Response:
        return _file("index.html")

    @router.get("/console/static/{name:path}")
    async def static(name: str) -> Response:
        return _file(name)

    @router.post("/console/sign-in")
    async def sign_in(request: Request) -> Response:
        require_own_page(request)
        token = (await read_model(request, Credentials, largest=SIGN_IN_SIZE)).token.strip()
        grant = service.tokens.authenticate(token)
        if grant.role == "agent":
            raise Refusal(
                "forbidden", "an agent's token cannot sign in; use an approver's, auditor's or admin's"
            )
        await (await service.viewer(grant)).record("sign_in", {"role": grant.role}, None)
        halves = service.sign_ins.open(token)
        response = respond({**_holder(grant), "csrf": halves.csrf}, headers=_HEADERS)
        # Behind a TLS proxy, only the browser knows the scheme.
        is_tls = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            cookie_name(request), halves.cookie, httponly=True, samesite="strict", secure=is_tls
        )
        return response

    @router.get("/console/sign-in")
    async def signed_in(request: Request) -> Response:
        return respond(_holder(service.authorise(request, "approver", "auditor")), headers=_HEADERS)

    @router.delete("/console/sign-in")
    async def sign_out(request: Request) -> Response:
        service.sign_ins.close(halves_of(request))
        response = respond({}, headers=_HEADERS)
        response.delete_cookie(cookie_name(request), httponly=True, samesite="strict")
        return response

    return router


def _holder(grant: Grant) -> Json:
    return {"name": grant.name, "role": grant.role, "agent_id": grant.agent_id}


@cache
def _files() -> dict[str, Path]:
    """A request's path is only ever looked up here, never joined to a folder."""
    return {
        path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.suffix in _MEDIA_TYPES
    }


def _file(name: str) -> Response:
    if (path := _files().get(name)) is None:
        raise Refusal("not_found", "the console has no such file")
    return Response(path.read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix])
