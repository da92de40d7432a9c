"""The routes for exports, proofs and erasure."""

from fastapi import APIRouter, Request, Response

from wardstream.gateway.exchange import (
    LINES,
    Service,
    documented,
    read_model,
    require_unbound,
    respond,
    respond_in_lines,
)
from wardstream.gateway.token_records import record_token_changes
from wardstream.gateway.tokens import Grant
from wardstream.topics.encoding import to_json_unchecked
from wardstream.trail.compliance import Compliance
from wardstream.trail.requests import (
    ErasureOrder,
    ExportOrder,
    HoldListing,
    HoldOrder,
    Pages,
    ProofOrder,
    ReleaseOrder,
)


def compliance_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["compliance"])

    def as_holder(grant: Grant) -> Compliance:
        return Compliance(service.pipeline, service.trail, grant.name, grant.agents)

    def for_auditor(request: Request) -> Compliance:
        return for_every_agent(service.authorise(request, "auditor"))

    def for_every_agent(grant: Grant) -> Compliance:
        require_unbound(grant)
        return as_holder(grant)

    @router.get("/v1/trail", **documented())
    async def status(request: Request) -> Response:
        """The keys, and each chain's length, archived length and newest checkpoint. Role: auditor."""
        return respond(await for_auditor(request).status())

    @router.post("/v1/export", **documented(ExportOrder, media_type=LINES))
    async def export(request: Request) -> Response:
        """Lines of JSON: `text` to append to a `file`, and `progress`; then `exported`. Role: auditor."""
        grant = service.authorise(request, "auditor")
        order = grant.narrowed(await read_model(request, ExportOrder))
        await record_token_changes(service.tokens, service.pipeline)
        return respond_in_lines(order.answer(as_holder(grant)))

    @router.post("/v1/proofs", **documented(ProofOrder, media_type=LINES))
    async def proofs(request: Request) -> Response:
        """Lines of JSON: `inclusion` and `consistency` proofs, then the `signed` checkpoints. Role: auditor."""
        compliance = for_auditor(request)
        return respond_in_lines((await read_model(request, ProofOrder)).answer(compliance))

    @router.post("/v1/erase", **documented(ErasureOrder, media_type=LINES))
    async def erase(request: Request) -> Response:
        """Erase a sender or a session. One line of JSON, `erased`, when it is done. Role: admin."""
        grant = service.authorise(request)
        order = await read_model(request, ErasureOrder)
        grant.agents_within(order.agent_id)
        compliance = as_holder(grant)
        await order.check(compliance)
        return respond_in_lines(order.answer(compliance))

    @router.get("/v1/holds", **documented(media_type=LINES))
    async def holds(request: Request) -> Response:
        """One line of JSON: the legal `holds` in force. Role: auditor."""
        return await _one_line(HoldListing().answer(for_auditor(request)))

    @router.post("/v1/holds/add", **documented(HoldOrder, media_type=LINES))
    async def add_hold(request: Request) -> Response:
        """Keep records from retention and erasure. One line of JSON, the `hold`. Role: admin."""
        compliance = for_every_agent(service.authorise(request))
        return await _one_line((await read_model(request, HoldOrder)).answer(compliance))

    @router.post("/v1/holds/release", **documented(ReleaseOrder, media_type=LINES))
    async def release_hold(request: Request) -> Response:
        """End a legal hold. One line of JSON, the hold that is `released`. Role: admin."""
        compliance = for_every_agent(service.authorise(request))
        return await _one_line((await read_model(request, ReleaseOrder)).answer(compliance))

    return router


async def _one_line(pages: Pages) -> Response:
    """It is awaited first, so that a refusal has its status."""
    ((line,),) = [page async for page in pages]
    return Response(to_json_unchecked(line) + b"\n", media_type=LINES)
