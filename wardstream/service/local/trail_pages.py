"""The streamed answers about a home's trail, with no token: whoever can open its files can read them anyway."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import cache, partial
from pathlib import Path

from wardstream.config import Config
from wardstream.errors import Refusal, WardstreamError
from wardstream.gateway.token_records import record_token_changes
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home, os_user
from wardstream.ledger.log import DecisionLog, LostState
from wardstream.service.adoption import Reader
from wardstream.service.embedded import checked_log
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.continuity import read_binding
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import checked_log_id, logs_of
from wardstream.streams.kafka.pipeline import KafkaPipeline
from wardstream.streams.pipeline import Pipeline
from wardstream.streams.signing.notary import Notary
from wardstream.topics.encoding import Json
from wardstream.topics.events import without_nulls
from wardstream.topics.requests import AccessAction
from wardstream.trail.access import COMMAND_LINE, RecordedLooks, Viewer, record_access
from wardstream.trail.answers import NoTrail
from wardstream.trail.compliance import Compliance
from wardstream.trail.reader import Trail
from wardstream.trail.requests import Order, Query, Verification, trail_request

logger = logging.getLogger(__name__)

EmbeddedStages = Callable[[Reader | None], AbstractAsyncContextManager[Pipeline]]


async def trail_pages(
    home: Home,
    config: Config,
    target: str,
    fields: Json | None,
    embedded_stages: EmbeddedStages,
) -> AsyncGenerator[list[Json]]:
    """A query starts the stages only to record itself, and adopts no policy."""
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
                logs,
                archive,
                runs_sink=config.serve_runs_sink,
                trim_every=every,
                notary=Notary(home),
                failure_note=home.failed_verification,
            )

        stages = partial(_stages, home, config, embedded_stages)
        if isinstance(request, Order):
            pipeline = await stack.enter_async_context(stages(Reader.OPERATOR))
            pages = request.answer(Compliance(pipeline, trail_of(pipeline.logs), COMMAND_LINE))
        elif isinstance(request, Verification):
            pages = request.answer(trail_of(await _logs_for(request, config, home, stack)))
        else:
            logs = await _logs_for(request, config, home, stack)
            pages = request.answer(
                trail_of(logs), await _viewer(home, partial(stages, None) if logs else None)
            )
        async for page in pages:
            yield page


@asynccontextmanager
async def _stages(
    home: Home, config: Config, embedded_stages: EmbeddedStages, reader: Reader | None
) -> AsyncIterator[Pipeline]:
    opening = KafkaPipeline.open(config.kafka, home) if config.uses_kafka else embedded_stages(reader)
    async with opening as pipeline:
        if home.token_registry.exists():
            await record_token_changes(Tokens(home), pipeline)
        yield pipeline


async def _viewer(home: Home, stages: Callable[[], AbstractAsyncContextManager[Pipeline]] | None) -> Viewer:
    """With no log, or with state lost, there is nothing to record in: this is reading ClickHouse directly."""

    async def record(action: AccessAction, details: Json, count: int | None) -> None:
        if stages is None:
            return
        try:
            async with stages() as pipeline:
                details = without_nulls(details | {"os_user": os_user()})
                await record_access(pipeline, COMMAND_LINE, action, details, count)
        except LostState as error:
            logger.warning("this is not recorded, since %s", error)

    with suppress(LostState, Refusal):  # Whatever is wrong, `record` meets it too.
        if stages is not None and Tokens(home).unrecorded():
            async with stages():
                pass
    return Viewer(COMMAND_LINE, record, _looks_at(home.path))


@cache
def _looks_at(home: Path) -> RecordedLooks:
    """For as long as the process, since `logs --follow` takes a turn at the home for each look."""
    return RecordedLooks()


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
        logger.warning("this is the archive alone, and is not recorded, since %s", error)
        return []
