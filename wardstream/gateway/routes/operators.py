"""The routes that approvers, auditors and admins call."""

import uuid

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
from wardstream.streams.pipeline import approval_state
from wardstream.topics.events import without_nulls
from wardstream.topics.fields import DenialReason, Name, SeenChanges
from wardstream.topics.names import Topic
from wardstream.topics.requests import ConfirmRequest
from wardstream.topics.validation import Strict
from wardstream.topics.verdicts import ConfirmVerdict
from wardstream.trail.background import background_of
from wardstream.trail.requests import RecordSearch, SqlQuery, Verification


class ApproversAnswer(Strict):
    decision: str = Field(description="As for /v1/confirm.")
    seen: SeenChanges | None = None
    reason: DenialReason | None = None
    event_id: Name | None = None


def operator_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.post("/v1/approvals/{approval_id}/answer", **documented(ApproversAnswer, ConfirmVerdict))
    async def answer(request: Request, approval_id: str) -> Response:
        """Confirm, knowing only the prompt's id. Role: approver."""
        grant = service.authorise(request, "approver")
        body = await read_model(request, ApproversAnswer)
        state = await approval_state(service.pipeline, approval_id, grant.agents)
        fields = {name: state[name] for name in ("approval_id", "agent_id", "session_id")}
        fields |= {"decision": body.decision, "event_id": body.event_id or uuid.uuid4().hex}
        fields |= without_nulls({"seen": body.seen, "reason": body.reason})
        return respond(
            await service.pipeline.ask(Topic.CONTROL, ConfirmRequest.kind, fields, principal=grant.name)
        )

    @router.get("/v1/approvals/{approval_id}/background", **documented())
    async def background(request: Request, approval_id: str) -> Response:
        """What the owner asked before a pending call, and where its unknown values appeared. Role: approver."""
        grant = service.authorise(request, "approver")
        viewer = await service.viewer(grant)
        return respond(
            await background_of(approval_id, grant.agents, service.pipeline, service.trail, viewer)
        )

    @router.post("/v1/records/search", **documented(RecordSearch, media_type=LINES))
    async def search_records(request: Request) -> Response:
        """Lines of JSON: each `row` in order of time, then `position`, `total` and `next`. Role: auditor."""
        grant = service.authorise(request, "auditor")
        wanted = grant.narrowed(await read_model(request, RecordSearch))
        return respond_in_lines(wanted.answer(service.trail, await service.viewer(grant)))

    @router.post("/v1/sql", **documented(SqlQuery, media_type=LINES))
    async def sql(request: Request) -> Response:
        """Lines of JSON: `columns`, a `row` for each row, then `done`. Role: auditor."""
        require_unbound(grant := service.authorise(request, "auditor"))
        query = await read_model(request, SqlQuery)
        return respond_in_lines(query.answer(service.trail, await service.viewer(grant)))

    @router.get("/v1/verify", **documented(media_type=LINES))
    async def verify(request: Request, other_logs: bool = False) -> Response:
        """Lines of JSON: `progress`, then `verified` or `broken`. Role: auditor."""
        require_unbound(service.authorise(request, "auditor"))
        return respond_in_lines(Verification(other_logs=other_logs).answer(service.trail))

    return router
