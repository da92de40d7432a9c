"""The counts behind the console's chart."""

import asyncio
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from pydantic import Field

from wardstream.errors import Refusal
from wardstream.gateway.exchange import Service, documented, read_model, respond
from wardstream.sinks.clickhouse.filters import RecordFilter, Time
from wardstream.trail.activity import decisions_over_time

MOST_STEPS = 1000


class ActivityQuery(RecordFilter):
    since: Time
    step_seconds: int = Field(ge=1, le=366 * 86400, description="Steps start at its multiples in Unix time.")


def activity_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.post("/v1/records/activity", **documented(ActivityQuery))
    async def activity(request: Request) -> Response:
        """How often each decision was made, in each step of time that had any. Role: auditor."""
        grant = service.authorise(request, "auditor")
        query = await read_model(request, ActivityQuery)
        until = query.until or datetime.now(UTC)
        if (until - query.since).total_seconds() > MOST_STEPS * query.step_seconds:
            raise Refusal("invalid_request", f"step_seconds: the span holds more than {MOST_STEPS:,} steps")
        wanted = grant.narrowed(query)
        await service.trail.catch_up()
        steps = await asyncio.to_thread(
            decisions_over_time, service.trail.archive, wanted, query.step_seconds
        )
        return respond({"steps": steps})

    return router
