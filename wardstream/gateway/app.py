"""The HTTP API, put together."""

from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wardstream.errors import WardstreamError
from wardstream.gateway.console.routes import console_routes
from wardstream.gateway.exchange import Service, respond_to_failure
from wardstream.gateway.routes.activity import activity_routes
from wardstream.gateway.routes.compliance import compliance_routes
from wardstream.gateway.routes.listings import listing_routes
from wardstream.gateway.routes.metrics import metrics_routes
from wardstream.gateway.routes.operators import operator_routes
from wardstream.gateway.routes.plain import plain_routes
from wardstream.gateway.routes.policy import policy_routes
from wardstream.gateway.routes.verdicts import verdict_routes
from wardstream.topics.encoding import Json


def build_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="wardstream",
        summary="Verdicts on what an AI agent reads and does, each with a durable record.",
        version=version("wardstream"),
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.include_router(verdict_routes(service))
    app.include_router(plain_routes(service))
    app.include_router(listing_routes(service))
    app.include_router(operator_routes(service))
    app.include_router(policy_routes(service))
    app.include_router(compliance_routes(service))
    app.include_router(metrics_routes(service))
    app.include_router(activity_routes(service))
    app.include_router(console_routes(service))
    for failure in (WardstreamError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(failure, respond_to_failure)
    # Described on demand, since that takes as long as all the rest of this.
    describe = app.openapi
    app.openapi = cache(lambda: _completed(describe()))  # type: ignore[method-assign]
    return app


def _completed(openapi: Json) -> Json:
    """Add what FastAPI cannot know of routes that check their own tokens and bodies."""
    components = openapi["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for methods in openapi["paths"].values():
        if body := methods.get("post", {}).get("requestBody"):
            content = body["content"]["application/json"]
            schema = _for_generators(content["schema"])
            components["schemas"] |= schema.pop("$defs", {}) | {schema["title"]: schema}
            content["schema"] = {"$ref": f"#/components/schemas/{schema['title']}"}
    return openapi


def _for_generators(schema: Json) -> Json:
    """They read `anyOf` among required fields as a union, and give the body no type. `if` says the same."""
    if choices := schema.pop("anyOf", ()):
        schema |= {"if": choices[0], "else": {"anyOf": choices[1:]}}
    return schema
