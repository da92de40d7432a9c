"""The routes that name, publish and try out a policy."""

import asyncio

from fastapi import APIRouter, Request, Response
from pydantic import Field

from wardstream.errors import Refusal
from wardstream.gateway.exchange import (
    LINES,
    Service,
    documented,
    read_model,
    respond,
    respond_in_lines,
)
from wardstream.policy.document import parse_policy
from wardstream.policy.flaws import flaws_of, refuse_sure_flaws, warnings_of
from wardstream.policy.teams import flaws_of_team
from wardstream.streams.pipeline import ask_every_partition
from wardstream.streams.publishing import policy_in_force, publish_policy
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic
from wardstream.topics.requests import Ping
from wardstream.topics.validation import Strict
from wardstream.trail.requests import Candidate, Suggestions


class Publication(Strict):
    document: Json = Field(description="The policy keys of wardstream.yaml.")
    revision: int | None = Field(None, ge=1, lt=2**53, description="By default, the next number.")


def policy_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.get("/v1/policy", **documented())
    async def in_force(request: Request) -> Response:
        """The revision in force, and a digest that is equal for two policies that decide alike. Not for `metrics`."""
        service.authorise(request, "agent", "approver", "auditor")
        pings = await ask_every_partition(service.pipeline, Topic.CONTROL, Ping.kind, {})
        oldest = min(pings, key=lambda ping: ping["policy_revision"])
        return respond({name: oldest[name] for name in ("policy_revision", "policy_meaning")})

    @router.post("/v1/policy", **documented(Publication))
    async def publish(request: Request) -> Response:
        """Put a policy, or a team's sections, in force, with `warnings` of what may never match. Role: admin."""
        grant = service.authorise(request)
        body = await read_model(request, Publication)
        if grant.agents is None:
            flaws = await asyncio.to_thread(lambda: flaws_of(parse_policy(body.document)))
        elif body.revision is not None:
            raise Refusal(
                "forbidden", "every team shares the revision's number, so a bound token cannot set it"
            )
        else:
            _, before = await policy_in_force(service.pipeline)
            flaws = await asyncio.to_thread(flaws_of_team, body.document, before, grant.agents)
        refuse_sure_flaws(flaws)
        done = await publish_policy(service.pipeline, body.document, body.revision, grant.name, grant.agents)
        remarks = {"warnings": warnings_of(flaws), "notes": done.notes}
        return respond({"policy_revision": done.revision} | {key: one for key, one in remarks.items() if one})

    @router.post("/v1/policy/replay", **documented(Candidate, media_type=LINES))
    async def replay(request: Request) -> Response:
        """Lines of JSON: `progress` and each `change` that the policy would make, then a `summary`. Role: auditor."""
        grant = service.authorise(request, "auditor")
        candidate = grant.narrowed(await read_model(request, Candidate))
        return respond_in_lines(candidate.answer(service.trail, await service.viewer(grant), grant.agents))

    @router.post("/v1/policy/suggest", **documented(Suggestions, media_type=LINES))
    async def suggest(request: Request) -> Response:
        """Lines of JSON: `progress`, then the profiles and destinations that are `suggested`. Role: auditor."""
        grant = service.authorise(request, "auditor")
        wanted = grant.narrowed(await read_model(request, Suggestions))
        return respond_in_lines(wanted.answer(service.trail, await service.viewer(grant)))

    return router
