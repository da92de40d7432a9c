"""The routes for exports, proofs and erasure."""

from typing import Annotated, Self

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, Field, model_validator

from wardstream.gateway.exchange import (
    LINES,
    Service,
    documented,
    read_model,
    require_unbound,
    respond,
    respond_in_lines,
)
from wardstream.gateway.tokens import Role
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.topics.limits import PROOFS_A_REQUEST
from wardstream.topics.requests import Id, Name, Reason
from wardstream.topics.validation import Strict
from wardstream.trail.compliance import Compliance

_Number = Annotated[int, Field(ge=0, lt=2**63)]


class KeptSize(Strict):
    chain: _Number
    size: Annotated[_Number, Field(ge=1)]


class RecordPlace(Strict):
    chain: _Number
    seq: _Number


_KeptSizes = Annotated[
    list[KeptSize],
    Field(max_length=PROOFS_A_REQUEST, description="Earlier checkpoints, to prove consistency with."),
]


class ExportOrder(RecordFilter):
    kept: _KeptSizes = []


class ProofOrder(Strict):
    records: list[RecordPlace] = Field([], max_length=PROOFS_A_REQUEST)
    kept: _KeptSizes = []


class ErasureOrder(Strict):
    model_config = ConfigDict(
        json_schema_extra={"oneOf": [{"required": ["source_id"]}, {"required": ["session_id"]}]}
    )

    source_id: Name | None = Field(
        None, description="A sender, with the calls and results of their sessions."
    )
    session_id: Id | None = Field(None, description="A whole session.")
    reason: Reason
    agent_id: Name | None = Field(None, description="Only what this agent holds. By default, every agent.")

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.source_id is None) == (self.session_id is None):
            raise ValueError("give either `source_id` or `session_id`")
        return self


def compliance_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["compliance"])

    def compliance(request: Request, *roles: Role) -> Compliance:
        grant = service.authorise(request, *roles)
        require_unbound(grant)
        return Compliance(service.pipeline, service.trail, grant.name)

    @router.get("/v1/trail", **documented())
    async def status(request: Request) -> Response:
        """The keys, and each chain's length, archived length and newest checkpoint. Role: auditor."""
        return respond(await compliance(request, "auditor").status())

    @router.post("/v1/export", **documented(ExportOrder, media_type=LINES))
    async def export(request: Request) -> Response:
        """Lines of JSON: `text` to append to a `file`, and `progress`; then `exported`. Role: auditor."""
        desk = compliance(request, "auditor")
        order = await read_model(request, ExportOrder)
        wanted = RecordFilter(**{name: getattr(order, name) for name in RecordFilter.model_fields})
        return respond_in_lines(desk.export(wanted, _sizes(order.kept)))

    @router.post("/v1/proofs", **documented(ProofOrder, media_type=LINES))
    async def proofs(request: Request) -> Response:
        """Lines of JSON: `inclusion` and `consistency` proofs, then the `signed` checkpoints. Role: auditor."""
        desk = compliance(request, "auditor")
        order = await read_model(request, ProofOrder)
        return respond_in_lines(
            desk.proofs([(one.chain, one.seq) for one in order.records], _sizes(order.kept))
        )

    @router.post("/v1/erase", **documented(ErasureOrder, media_type=LINES))
    async def erase(request: Request) -> Response:
        """Erase a sender or a session. One line of JSON, `erased`, when it is done. Role: admin."""
        grant = service.authorise(request)
        order = await read_model(request, ErasureOrder)
        desk = Compliance(service.pipeline, service.trail, grant.name)
        agent_id = grant.agent_within(order.agent_id)
        if order.source_id is not None:
            return respond_in_lines(desk.erase(order.source_id, order.reason, agent_id))
        return respond_in_lines(desk.erase_session(order.session_id or "", order.reason, agent_id))

    return router


def _sizes(kept: list[KeptSize]) -> list[tuple[int, int]]:
    return [(one.chain, one.size) for one in kept]
