"""The routes that a host's hook calls, besides those of any agent."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request, Response

from wardstream.gateway.exchange import Service, documented
from wardstream.topics.names import Topic
from wardstream.topics.requests import AdmitRequest, EvidenceQuery, EvidenceRequest, UnscannedRequest
from wardstream.topics.verdicts import AdmitVerdict


def host_routes(service: Service) -> APIRouter:
    def forwarding(kind: str) -> Callable[[Request], Awaitable[Response]]:
        async def forward(request: Request) -> Response:
            return await service.forward(request, service.authorise(request, "agent"), Topic.ACTIONS, kind)

        return forward

    router = APIRouter(tags=["hosts"])
    for path, body, reply in (
        ("/v1/admit", AdmitRequest, AdmitVerdict),
        ("/v1/evidence", EvidenceRequest, None),
        ("/v1/evidence/status", EvidenceQuery, None),
        ("/v1/unscanned", UnscannedRequest, None),
    ):
        options = {
            "name": body.kind,
            "description": f"{body.__doc__} Role: agent.",
            **documented(body, reply),
        }
        router.add_api_route(path, forwarding(body.kind), methods=["POST"], **options)
    return router
