"""The console's files, and signing in and out. Everything else that it does is a route of the API."""

import secrets
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from wardstream.errors import Refusal
from wardstream.gateway.console.people import admit, dismiss
from wardstream.gateway.console.sign_ins import Halves, cookie_name, halves_of, require_own_page
from wardstream.gateway.exchange import Service, read_model, respond
from wardstream.gateway.tokens import Grant
from wardstream.topics.encoding import Json
from wardstream.topics.limits import SIGN_IN_SIZE
from wardstream.topics.validation import Strict

if TYPE_CHECKING:
    from wardstream.gateway.console.provider import Provider

STATIC = Path(__file__).with_name("static")
RETURN_SIZE = 12 << 10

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


class Return(Strict):
    """What the page kept, and what the provider sent back with the browser."""

    attempt: str = Field(min_length=32, max_length=128)
    state: str = Field(max_length=128)
    code: str = Field(min_length=1, max_length=8192)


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
        if grant.role in ("agent", "metrics"):
            whose = "an agent's token" if grant.role == "agent" else "a token for the metrics"
            raise Refusal("forbidden", f"{whose} cannot sign in; use an approver's, auditor's or admin's")
        await (await service.viewer(grant)).record("sign_in", {"role": grant.role}, None)
        return _welcome(request, service.sign_ins.open(token, _site_of(request)), _holder(grant))

    @router.get("/console/oidc")
    async def is_offered() -> Response:
        return respond({"offered": service.provider is not None}, headers=_HEADERS)

    @router.post("/console/oidc/start")
    async def to_provider(request: Request) -> Response:
        attempt = secrets.token_urlsafe(32)
        url = await _provider(service, request).address_for(attempt)
        return respond({"url": url, "attempt": attempt}, headers=_HEADERS)

    @router.post("/console/oidc/finish")
    async def from_provider(request: Request) -> Response:
        provider = _provider(service, request)
        back = await read_model(request, Return, largest=RETURN_SIZE)
        person = await provider.person_of(back.attempt, back.state, back.code)
        halves = Halves.new(_site_of(request), is_a_persons=True)
        grant = await admit(service, provider.settings, person, halves)
        return _welcome(request, halves, _holder(grant) | {"person": person.name})

    @router.get("/console/sign-in")
    async def signed_in(request: Request) -> Response:
        return respond(_holder(service.authorise(request, "approver", "auditor")), headers=_HEADERS)

    @router.delete("/console/sign-in")
    async def sign_out(request: Request) -> Response:
        service.sign_ins.close(halves := halves_of(request))
        if halves.is_a_persons:
            await dismiss(service, halves)
        response = respond({}, headers=_HEADERS)
        response.delete_cookie(cookie_name(halves.csrf), httponly=True, samesite="strict")
        return response

    return router


def _provider(service: Service, request: Request) -> "Provider":
    require_own_page(request)
    if service.provider is None:
        raise Refusal("not_found", "the configuration has no `oidc` section")
    settings = service.provider.settings
    # From any other address, the browser would come back to a page that knows nothing of the attempt.
    if request.headers.get("origin") != settings.console_origin:
        raise Refusal("forbidden", f"to sign in this way, open the console at {settings.console_url}")
    return service.provider


def _site_of(request: Request) -> str:
    """Behind a TLS proxy, only the browser knows the scheme and the host."""
    return request.headers.get("origin") or f"http://{request.headers.get('host')}"


def _welcome(request: Request, halves: Halves, holder: Json) -> Response:
    response = respond({**holder, "csrf": halves.csrf}, headers=_HEADERS)
    is_tls = _site_of(request).startswith("https:")
    response.set_cookie(
        cookie_name(halves.csrf), halves.cookie, httponly=True, samesite="strict", secure=is_tls
    )
    return response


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
