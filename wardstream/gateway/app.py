"""The HTTP API, put together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wardstream.errors import Refusal, WardstreamError
from wardstream.gateway.compliance_routes import compliance_routes
from wardstream.gateway.console.activity_routes import activity_routes
from wardstream.gateway.console.routes import console_routes
from wardstream.gateway.exchange import Service, as_refusal, respond
from wardstream.gateway.host_routes import host_routes
from wardstream.gateway.metrics_routes import metrics_routes
from wardstream.gateway.operator_routes import operator_routes
from wardstream.gateway.verdict_routes import verdict_routes
from wardstream.topics.encoding import Json

_HEADERS_OF_CODE = {"unauthorized": {"WWW-Authenticate": "Bearer"}, "overloaded": {"Retry-After": "1"}}


def build_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="wardstream",
        summary="Verdicts on what an AI agent reads and does, each with a durable record.",
        version=version("wardstream"),
        redoc_url=None,
    )
    app.include_router(verdict_routes(service))
    app.include_router(host_routes(service))
    app.include_router(operator_routes(service))
    app.include_router(compliance_routes(service))
    app.include_router(metrics_routes(service))
    app.include_router(activity_routes(service))
    app.include_router(console_routes(service))
    for failure in (WardstreamError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(failure, _refuse)
    _complete(app.openapi())
    return app


def _complete(openapi: Json) -> None:
    """Add what FastAPI cannot know of routes that check their own tokens and bodies."""
    components = openapi["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for methods in openapi["paths"].values():
        if body := methods.get("post", {}).get("requestBody"):
            components["schemas"] |= body["content"]["application/json"]["schema"].pop("$defs", {})


async def _refuse(_: Request, error: Exception) -> Response:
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
    return respond({"error": refusal.as_json()}, refusal.status, _HEADERS_OF_CODE.get(refusal.code))
