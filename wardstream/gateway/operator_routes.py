"""The routes that approvers, auditors and admins call."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from wardstream.gateway.exchange import (
    Service,
    agent_within,
    documented,
    read_model,
    require_unbound,
    respond,
    respond_in_lines,
)
from wardstream.sinks.filters import RecordFilter
from wardstream.streams.listings import list_rows
from wardstream.streams.pipeline import publish_policy
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic
from wardstream.topics.requests import ClearSessionRequest, RevokeRuleRequest
from wardstream.topics.validation import Strict


class Publication(Strict):
    document: Json = Field(description="The policy keys of wardstream.yaml.")
    revision: int | None = Field(None, ge=1, lt=2**53, description="By default, the next number.")


class RecordSearch(RecordFilter):
    after: dict[str, int] | None = Field(None, description="The `position` that closed an earlier answer.")
    newest: int | None = Field(None, ge=0, lt=2**53, description="Only so many of the newest records.")


def operator_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["operations"])

    async def listing(request: Request, name: str, agent_id: str | None) -> Response:
        grant = service.authorise(request, "approver", "auditor")
        return respond({name: await list_rows(service.pipeline.logs, name, agent_within(grant, agent_id))})

    @router.get("/v1/contacts", **documented())
    async def contacts(request: Request, agent_id: str | None = None) -> Response:
        """Every sender seen, and how it stands. Role: approver or auditor."""
        return await listing(request, "contacts", agent_id)

    @router.get("/v1/sessions", **documented())
    async def sessions(request: Request, agent_id: str | None = None) -> Response:
        """Every session that is marked or exposed. Role: approver or auditor."""
        return await listing(request, "sessions", agent_id)

    @router.get("/v1/allowlist", **documented())
    async def allowlist(request: Request, agent_id: str | None = None) -> Response:
        """The static and the learned rules. Role: approver or auditor."""
        return await listing(request, "allowlist", agent_id)

    @router.post("/v1/sessions/clear", **documented(ClearSessionRequest))
    async def clear_session(request: Request) -> Response:
        """Remove a session's marks. Role: approver."""
        grant = service.authorise(request, "approver")
        return await service.forward(request, grant, Topic.CONTROL, ClearSessionRequest.kind)

    @router.post("/v1/allowlist/revoke", **documented(RevokeRuleRequest))
    async def revoke_rule(request: Request) -> Response:
        """Remove a learned rule. Role: approver."""
        grant = service.authorise(request, "approver")
        return await service.forward(request, grant, Topic.CONTROL, RevokeRuleRequest.kind)

    @router.post("/v1/policy", **documented(Publication))
    async def publish(request: Request) -> Response:
        """Put a policy in force on every partition. Role: admin."""
        grant = service.authorise(request)
        require_unbound(grant)
        body = await read_model(request, Publication)
        return respond(
            {
                "policy_revision": await publish_policy(
                    service.pipeline, body.document, body.revision, grant.name
                )
            }
        )

    @router.post("/v1/records/search", **documented(RecordSearch))
    async def search_records(request: Request) -> Response:
        """Lines of JSON: a `row` for each record in order of time, then a `position`. Role: auditor."""
        grant = service.authorise(request, "auditor")
        search = await read_model(request, RecordSearch)
        wanted = search.model_copy(update={"agent": agent_within(grant, search.agent)})
        return respond_in_lines(service.trail.records(wanted, after=search.after, newest=search.newest))

    @router.get("/v1/verify", **documented())
    async def verify(request: Request) -> Response:
        """Lines of JSON: `progress`, then `verified` or `broken`. Role: auditor."""
        require_unbound(service.authorise(request, "auditor"))
        return respond_in_lines(service.trail.verify())

    return router
