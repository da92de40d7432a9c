"""The routes that name, publish and try out a policy."""

import asyncio

from fastapi import APIRouter, Request, Response
from pydantic import Field

from wardstream.gateway.exchange import (
    LINES,
    Service,
    documented,
    read_model,
    require_unbound,
    respond,
    respond_in_lines,
)
from wardstream.gateway.tokens import ROLES
from wardstream.policy.document import parse_policy
from wardstream.policy.flaws import flaws_of, refuse_sure_flaws, warnings_of
from wardstream.streams.pipeline import ask_every_partition, publish_policy
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic
from wardstream.topics.requests import Ping
from wardstream.topics.validation import Strict
from wardstream.trail.requests import Candidate


class Publication(Strict):
    document: Json = Field(description="The policy keys of wardstream.yaml.")
    revision: int | None = Field(None, ge=1, lt=2**53, description="By default, the next number.")


def policy_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.get("/v1/policy", **documented())
    async def in_force(request: Request) -> Response:
        """The revision in force, and a digest that is equal for two policies that decide alike. Any role."""
        service.authorise(request, *ROLES)
        pings = await ask_every_partition(service.pipeline, Topic.CONTROL, Ping.kind, {})
        oldest = min(pings, key=lambda ping: ping["policy_revision"])
        return respond({name: oldest[name] for name in ("policy_revision", "policy_meaning")})

    @router.post("/v1/policy", **documented(Publication))
    async def publish(request: Request) -> Response:
        """Put a policy in force on every partition, with `warnings` of what may never match. Role: admin."""
        grant = service.authorise(request)
        require_unbound(grant)
        body = await read_model(request, Publication)
        flaws = await asyncio.to_thread(lambda: flaws_of(parse_policy(body.document)))
        refuse_sure_flaws(flaws)
        revision = await publish_policy(service.pipeline, body.document, body.revision, grant.name)
        return respond({"policy_revision": revision} | ({"warnings": warnings_of(flaws)} if flaws else {}))

    @router.post("/v1/policy/replay", **documented(Candidate, media_type=LINES))
    async def replay(request: Request) -> Response:
        """Lines of JSON: `progress` and each `change` that the policy would make, then a `summary`. Role: auditor."""
        require_unbound(grant := service.authorise(request, "auditor"))
        candidate = await read_model(request, Candidate)
        return respond_in_lines(candidate.answer(service.trail, await service.viewer(grant)))

    return router
