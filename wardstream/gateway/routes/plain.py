"""The routes that only pass a request on. The table of kinds lists them."""

from fastapi import APIRouter, Request, Response

from wardstream.gateway.exchange import Service, documented
from wardstream.gateway.tokens import Role
from wardstream.topics.kinds import REQUESTS, Asked, Route, agents_topic
from wardstream.topics.names import Topic

_FOR_OPERATORS: tuple[Role, Topic, str] = ("approver", Topic.CONTROL, "operations")


def plain_routes(service: Service) -> APIRouter:
    router = APIRouter()

    def add(asked: Asked, route: Route) -> None:
        for_hosts: tuple[Role, Topic, str] = ("agent", agents_topic(asked.request.kind), "hosts")
        role, topic, tag = _FOR_OPERATORS if asked.topics == (Topic.CONTROL,) else for_hosts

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
