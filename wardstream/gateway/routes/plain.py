"""The routes that only pass a request on. The table of kinds lists them."""

from fastapi import APIRouter, Request, Response

from wardstream.gateway.exchange import Service, documented
from wardstream.gateway.tokens import Role
from wardstream.topics.kinds import REQUESTS, Asked, Route
from wardstream.topics.names import Topic

_FOR_HOSTS: tuple[Role, Topic, str] = ("agent", Topic.ACTIONS, "hosts")
_FOR_OPERATORS: tuple[Role, Topic, str] = ("approver", Topic.CONTROL, "operations")


def plain_routes(service: Service) -> APIRouter:
    router = APIRouter()

    def add(asked: Asked, route: Route) -> None:
        role, topic, tag = _FOR_HOSTS if Topic.ACTIONS in asked.topics else _FOR_OPERATORS

        @router.post(
            route.path,
            name=route.operation or asked.request.kind,
            description=f"{asked.request.__doc__} Role: {role}.",
            tags=[tag],
            **documented(asked.request, route.reply),
        )
        async def forward(request: Request) -> Response:
            return await service.forward(request, service.authorise(request, role), topic, asked.request.kind)

    for asked in REQUESTS:
        if asked.route:
            add(asked, asked.route)
    return router
