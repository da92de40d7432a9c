"""The streamed answers about a home's trail, with no token: whoever can open its files can read them anyway."""

import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from wardstream.config import Config
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.log import DecisionLog, LostState
from wardstream.service.embedded import checked_log
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.continuity import read_binding
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import checked_log_id, logs_of
from wardstream.streams.kafka.pipeline import KafkaPipeline
from wardstream.streams.pipeline import Pipeline
from wardstream.streams.signing.notary import Notary
from wardstream.topics.encoding import Json
from wardstream.trail.answers import NoTrail
from wardstream.trail.compliance import Compliance
from wardstream.trail.reader import Trail
from wardstream.trail.requests import Order, Query, Verification, trail_request

logger = logging.getLogger(__name__)

PRINCIPAL = "(command line)"


async def trail_pages(
    home: Home,
    config: Config,
    target: str,
    fields: Json | None,
    embedded_stages: Callable[[], AbstractAsyncContextManager[Pipeline]],
) -> AsyncGenerator[list[Json]]:
    """Only an order starts the stages, so a query records nothing and adopts no policy."""
    request = trail_request(target, fields)
    _check_archive_is_the_services(home, config)
    has_archive = config.clickhouse.dsn is not None or home.archive.exists()
    has_log = config.uses_kafka or home.decision_log.exists() or home.binding.exists()
    if not has_log and (isinstance(request, Order) or not has_archive):
        raise NoTrail(f"there is no trail in {home.path} yet: `wardstream serve` starts one")
    async with AsyncExitStack() as stack:
        archive = stack.enter_context(Archive(config.clickhouse, home))

        def trail_of(logs: Sequence[DecisionLog]) -> Trail:
            every = config.storage.snapshot_every
            return Trail(
                logs, archive, runs_sink=config.serve_runs_sink, trim_every=every, notary=Notary(home)
            )

        if isinstance(request, Order):
            pipeline: Pipeline = await stack.enter_async_context(
                KafkaPipeline.open(config.kafka, home) if config.uses_kafka else embedded_stages()
            )
            pages = request.answer(Compliance(pipeline, trail_of(pipeline.logs), PRINCIPAL))
        else:
            pages = request.answer(trail_of(await _logs_for(request, config, home, stack)))
        async for page in pages:
            yield page


def _check_archive_is_the_services(home: Home, config: Config) -> None:
    """Filling another one would trim the log, and so leave a gap in the service's."""
    known = read_binding(home)
    if known and known.config not in (None, config.place(home)) and known.archive != config.clickhouse.place:
        raise WardstreamError(
            f"this home's service has another archive: give its file, with --config {home.path / str(known.config)}"
        )


async def _logs_for(query: Query, config: Config, home: Home, stack: AsyncExitStack) -> Sequence[DecisionLog]:
    try:
        if config.uses_kafka:
            cluster = await stack.enter_async_context(Cluster.open(config.kafka))
            await checked_log_id(cluster, home, None)
            return logs_of(cluster)
        # A home that has never run may be an auditor's, pointed at someone's archive.
        is_unused = not any(path.exists() for path in (home.decision_log, home.binding, home.token_registry))
        log = None if is_unused else await checked_log(home, config, stack, is_thorough=False)
        return [log] if log else []
    except LostState as error:
        if isinstance(query, Verification):
            raise
        # The archive is most wanted when the decision log is lost.
        logger.warning("this is the archive alone, since %s", error)
        return []
