"""What every route does with a request and a response."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wardstream.errors import Refusal, WardstreamError
from wardstream.gateway.bodies import parsed_body
from wardstream.gateway.console.sign_ins import CSRF_HEADER, SignIns, ended, halves_of
from wardstream.gateway.departures import drop_scan, is_abandoned
from wardstream.gateway.scans import Scans
from wardstream.gateway.token_records import record_token_changes
from wardstream.gateway.tokens import Grant, Role, Tokens
from wardstream.streams import metrics
from wardstream.streams.pipeline import Pipeline
from wardstream.topics import limits
from wardstream.topics.encoding import Json, to_json_unchecked
from wardstream.topics.events import Gateway, without_nulls
from wardstream.topics.fields import TRACEPARENT
from wardstream.topics.footprint import NOWHERE, Footprint
from wardstream.topics.names import Topic
from wardstream.topics.requests import ClassifyRequest, GateRequest, parse_request
from wardstream.topics.validation import parse_as
from wardstream.topics.verdicts import RefusalReply
from wardstream.trail.access import RecordedLooks, Viewer, record_access
from wardstream.trail.reader import Trail

if TYPE_CHECKING:
    from wardstream.gateway.console.provider import Provider
    from wardstream.gateway.token_sharing import TokenSharing

Body = TypeVar("Body", bound=BaseModel)

LINES = "application/x-ndjson"
_HEADERS_OF_CODE = {"unauthorized": {"WWW-Authenticate": "Bearer"}, "overloaded": {"Retry-After": "1"}}


@dataclass(frozen=True)
class Service:
    pipeline: Pipeline
    trail: Trail
    tokens: Tokens
    sign_ins: SignIns = field(default_factory=SignIns, kw_only=True)
    provider: "Provider | None" = field(default=None, kw_only=True)
    sharing: "TokenSharing | None" = field(default=None, kw_only=True)
    footprint: Footprint = field(default=NOWHERE, kw_only=True)
    stop: asyncio.Event = field(default_factory=asyncio.Event, kw_only=True)
    _scans: Scans = field(default_factory=Scans, init=False)
    _looks: RecordedLooks = field(default_factory=RecordedLooks, init=False)

    def authorise(self, request: Request, *roles: Role) -> Grant:
        grant = self._grant_of(request)
        grant.require(*roles)
        return grant

    async def viewer(self, grant: Grant) -> Viewer:
        """Changes to tokens come first, so that a token is on the record before what it has looked at."""
        await record_token_changes(self.tokens, self.pipeline)
        return Viewer(grant.name, partial(record_access, self.pipeline, grant.name), self._looks)

    async def forward(self, request: Request, grant: Grant, topic: Topic, kind: str) -> Response:
        if kind == ClassifyRequest.kind:
            return await self._scan(request, grant)
        async with parsed_body(request) as given:
            fields, gateway = _fields_of(given, grant, request), None
            if kind == GateRequest.kind:
                gateway = self._notes[await self._scans.outlast(fields, grant.name)]
            return await self._ask(topic, kind, fields, grant, gateway)

    async def _scan(self, request: Request, grant: Grant) -> Response:
        with self._scans.under_way(grant.name) as scan:
            fields = await _message_in(request, grant)
            self._scans.note_read(scan, fields)
            asking = asyncio.create_task(self._ask(Topic.MESSAGES, ClassifyRequest.kind, fields, grant, None))
            try:
                if await is_abandoned(asking, request) and (
                    self._scans.was_sent_again(scan) or await drop_scan(asking, self.pipeline, scan)
                ):
                    raise ClientDisconnect
                return await asking
            finally:
                asking.cancel()

    @cached_property
    def _notes(self) -> dict[bool, Gateway]:
        paths, ports, pids = self.footprint
        return {
            is_scanning: Gateway(is_scanning=is_scanning, paths=[*paths], ports=[*ports], pids=[*pids])
            for is_scanning in (False, True)
        }

    async def _ask(
        self, topic: Topic, kind: str, fields: Json, grant: Grant, gateway: Gateway | None
    ) -> Response:
        started, outcome = time.perf_counter(), "unavailable"
        try:
            reply = await self.pipeline.ask(topic, kind, fields, principal=grant.name, gateway=gateway)
            outcome = reply.get("recommendation") or reply.get("decision") or "ok"
            return respond(reply)
        except Refusal as refusal:
            outcome = refusal.code
            raise
        finally:
            metrics.count_request(kind, outcome, time.perf_counter() - started)

    def _grant_of(self, request: Request) -> Grant:
        if (token := bearer_of(request)) is not None:
            return self.tokens.authenticate(token)
        if CSRF_HEADER not in request.headers:
            raise Refusal("unauthorized", "send `Authorization: Bearer TOKEN`")
        halves = halves_of(request)
        if halves.is_a_persons:
            try:
                return self.tokens.authenticate(halves.secret)
            except Refusal as refusal:
                raise ended() if refusal.code == "unauthorized" else refusal from None
        return self.tokens.authenticate(self.sign_ins.token_of(halves))


def bearer_of(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


async def _message_in(request: Request, grant: Grant) -> Json:
    """Checked within the body's turn, which is not held through a scan. A valid one is a few strings."""
    async with parsed_body(request) as given:
        parse_request(ClassifyRequest.kind, fields := _fields_of(given, grant, request))
        return fields


def _fields_of(given: Json, grant: Grant, request: Request) -> Json:
    # As the standard says, a header that is not valid is ignored.
    in_header = TRACEPARENT.fullmatch(request.headers.get("traceparent", ""))
    fields = ({"traceparent": in_header[0]} if in_header else {}) | without_nulls(given)
    if "event_id" not in fields:
        fields["event_id"] = uuid.uuid4().hex
    if grant.agent_id is not None:
        fields["agent_id"] = grant.agent_within(fields.get("agent_id"))
    return fields


def require_unbound(grant: Grant) -> None:
    if grant.agent_id is not None:
        raise Refusal("forbidden", "this concerns every agent, and the token is bound to some")


async def read_model(request: Request, model: type[Body], *, largest: int = limits.EVENT_SIZE) -> Body:
    async with parsed_body(request, largest) as given:
        return parse_as(model, given)


def respond(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json_unchecked(value), status, headers, media_type="application/json")


def as_refusal(error: WardstreamError) -> Refusal:
    return error if isinstance(error, Refusal) else Refusal("unavailable", str(error))


async def respond_to_failure(_: Request, error: Exception) -> Response:
    """Every failure leaves in one form, with a code and a cause."""
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else "invalid_request"
        return respond(
            {"error": Refusal(code, error.detail).as_json()}, error.status_code, dict(error.headers or {})
        )
    if isinstance(error, WardstreamError):
        refusal = as_refusal(error)
    elif isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        refusal = Refusal("invalid_request", f"{fault['loc'][-1]}: {fault['msg']}")
    else:
        refusal = Refusal("internal_error", "the service failed; see its log")
    return respond_with_refusal(refusal)


def respond_with_refusal(refusal: Refusal) -> Response:
    return respond({"error": refusal.as_json()}, refusal.status, _HEADERS_OF_CODE.get(refusal.code))


def respond_in_lines(pages: AsyncIterator[list[Json]]) -> Response:
    async def chunks() -> AsyncIterator[bytes]:
        try:
            async for page in pages:
                yield b"".join(to_json_unchecked(line) + b"\n" for line in page)
        except WardstreamError as error:
            yield to_json_unchecked({"error": as_refusal(error).as_json()}) + b"\n"

    return StreamingResponse(chunks(), media_type=LINES)


def documented(
    body: type[BaseModel] | None = None,
    reply: type[BaseModel] | None = None,
    *,
    media_type: str | None = None,
) -> dict[str, Any]:
    """Route options that describe, for the OpenAPI page, what the route parses and checks by itself."""
    extra: Json = {"security": [{"token": []}]}
    if body is not None:
        schema = body.model_json_schema(ref_template="#/components/schemas/{model}")
        extra["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": schema}},
        }
    refused = {"model": RefusalReply, "description": "No verdict; `error` gives a code and the cause."}
    responses: Json = {"4XX": refused, "5XX": refused}
    options: Json = {"response_model": reply, "openapi_extra": extra, "responses": responses}
    if media_type is not None:
        # Not as the response class's media type, which FastAPI would give to the refusals too.
        responses["200"] = {"content": {media_type: {}}}
        options["response_class"] = Response
    return options
