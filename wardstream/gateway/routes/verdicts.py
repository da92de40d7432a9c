"""The routes that agents call."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from wardstream.errors import NoVerdict
from wardstream.gateway.exchange import Service, documented, respond
from wardstream.gateway.tokens import ROLES_THAT_ASK
from wardstream.streams.pipeline import Pipeline, approval_state, ask_every_partition
from wardstream.topics.limits import LONGEST_WAIT_SECONDS
from wardstream.topics.names import Topic
from wardstream.topics.requests import ClassifyRequest, ConfirmRequest, GateRequest, Ping
from wardstream.topics.verdicts import (
    ApprovalState,
    ClassifyVerdict,
    ConfirmVerdict,
    GateVerdict,
    Health,
    RefusalReply,
    health_of,
)

HEALTH_SECONDS = 4.0


class HealthProbe:
    """Callers share the probe that is under way, since anyone may ask and each probe crosses every partition."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._running: asyncio.Task[Health] | None = None

    async def result(self) -> Health:
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._probe())
        return await asyncio.shield(self._running)

    async def _probe(self) -> Health:
        try:
            async with asyncio.timeout(HEALTH_SECONDS):
                await self._pipeline.check_state()
                return health_of(await ask_every_partition(self._pipeline, Topic.MESSAGES, Ping.kind, {}))
        except TimeoutError:
            raise NoVerdict(
                f"not every partition answered in {HEALTH_SECONDS:.0f} s: are the workers running?"
            ) from None


async def classify(service: Service, request: Request) -> Response:
    grant = service.authorise(request, *ROLES_THAT_ASK[ClassifyRequest.kind])
    return await service.forward(request, grant, Topic.MESSAGES, ClassifyRequest.kind)


async def gate(service: Service, request: Request) -> Response:
    grant = service.authorise(request, *ROLES_THAT_ASK[GateRequest.kind])
    return await service.forward(request, grant, Topic.ACTIONS, GateRequest.kind)


async def _until_left(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def verdict_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["verdicts"])
    probe = HealthProbe(service.pipeline)

    @router.post("/v1/classify", name="classify", **documented(ClassifyRequest, ClassifyVerdict))
    async def classify_route(request: Request) -> Response:
        """Judge a message before the model reads it. Role: agent."""
        return await classify(service, request)

    @router.post("/v1/gate", name="gate", **documented(GateRequest, GateVerdict))
    async def gate_route(request: Request) -> Response:
        """Judge an action before it is taken. Role: agent."""
        return await gate(service, request)

    @router.post("/v1/confirm", **documented(ConfirmRequest, ConfirmVerdict))
    async def confirm(request: Request) -> Response:
        """Answer a pending prompt. Role: approver, or agent to relay its owner's answer."""
        grant = service.authorise(request, *ROLES_THAT_ASK[ConfirmRequest.kind])
        topic = Topic.ACTIONS if grant.role == "agent" else Topic.CONTROL
        return await service.forward(request, grant, topic, ConfirmRequest.kind)

    @router.get("/v1/approvals/{approval_id}", **documented(reply=ApprovalState))
    async def approval(
        request: Request, approval_id: str, wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0
    ) -> Response:
        """How a prompt stands, after waiting up to `wait` seconds (60 at most) for it to end. Not for `metrics`."""
        grant = service.authorise(request, "agent", "approver", "auditor")
        ask = partial(approval_state, service.pipeline, approval_id, grant.agents)
        seconds = min(wait, LONGEST_WAIT_SECONDS)
        interruptions = [asyncio.create_task(service.stop.wait()), asyncio.create_task(_until_left(request))]
        try:
            return respond(
                await service.pipeline.prompts.state_within(seconds, approval_id, ask, interruptions)
            )
        finally:
            for task in interruptions:
                task.cancel()

    @router.get("/v1/health", response_model=Health, responses={503: {"model": RefusalReply}})
    async def health() -> Response:
        """200 only when every partition can give verdicts. No token."""
        service.tokens.check_usable()
        return respond((await probe.result()).model_dump())

    return router
