"""The gateway's `/metrics`."""

import asyncio

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from wardstream.errors import WardstreamError
from wardstream.gateway.exchange import Service, documented, require_unbound
from wardstream.streams import metrics
from wardstream.trail.compliance import Compliance

SCRAPE_SECONDS = 6


def metrics_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.get("/metrics", **documented(media_type="text/plain"))
    async def scrape(request: Request) -> Response:
        """For Prometheus. It answers also when the workers or ClickHouse do not. Role: metrics or auditor."""
        require_unbound(service.authorise(request, "metrics", "auditor"))
        try:
            chains = await asyncio.wait_for(
                Compliance(service.pipeline, service.trail, None).chains(), SCRAPE_SECONDS
            )
        except (WardstreamError, TimeoutError):
            chains = []
        archived = [chain for chain in chains if chain["archived"] is not None]
        metrics.UP.labels("decide").set(bool(chains))
        metrics.UP.labels("archive").set(bool(archived))
        metrics.show_chains(chains)
        metrics.LAG.clear()
        for chain in archived:
            metrics.LAG.labels("sink", chain["chain"]).set(max(chain["records"] - chain["archived"], 0))
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return router
