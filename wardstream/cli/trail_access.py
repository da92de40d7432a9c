"""Reading the trail: through the service while it runs, and straight from the home when it does not."""

import asyncio
import logging
import os
import signal
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, aclosing, contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wardstream.cli.options.config import current_config
from wardstream.cli.output.terminal import progress_bar
from wardstream.cli.turns import TURN_SECONDS, take_turn
from wardstream.client.http import HttpTransport, service_url
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.log import DecisionLog, LostState
from wardstream.topics.encoding import Json

if TYPE_CHECKING:
    from wardstream.config import Config
    from wardstream.streams.pipeline import Pipeline
    from wardstream.trail.compliance import Compliance
    from wardstream.trail.reader import Trail

logger = logging.getLogger(__name__)

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
LOCAL_PRINCIPAL = "(command line)"


class NoTrail(WardstreamError):
    """Nothing has run in this home yet."""


@dataclass(frozen=True)
class TrailRequest:
    """One question, as the service takes it and as a local trail does."""

    method: str
    path: str
    body: Json | None
    locally: Callable[["Trail"], AsyncIterator[list[Json]]]
    needs_log: bool = False
    """Otherwise the archive is read even when the decision log is lost, which is when it is most wanted."""


@dataclass(frozen=True)
class ComplianceRequest:
    """One that has something signed or recorded, and so needs the decide stage too."""

    path: str
    body: Json
    locally: Callable[["Compliance"], AsyncIterator[list[Json]]]
    method = "POST"


def closing_line(lines: Iterable[Json], name: str) -> Json:
    last = deque(lines, maxlen=1)
    if not last or name not in last[0]:
        raise WardstreamError("the service's answer was cut short")
    closing: Json = last[0][name]
    return closing


def trail_lines(request: TrailRequest | ComplianceRequest) -> Iterator[Json]:
    home = Home.from_environment()
    with ExitStack() as stack:
        turn = asyncio.run(take_turn(home, TURN_SECONDS)) if concerns(home) else None
        if turn is not None:
            stack.enter_context(turn)
        runner = stack.enter_context(asyncio.Runner())
        pages = _remote_pages(request) if turn is None else _local_pages(request, home)

        async def next_page() -> list[Json] | None:
            return await anext(pages, None)

        async def close() -> None:
            await pages.aclose()

        stack.callback(lambda: runner.run(close()))
        while (page := runner.run(next_page())) is not None:
            yield from page


def lines_with_progress(request: TrailRequest | ComplianceRequest, doing: str) -> Iterator[Json]:
    """The answer's lines, with those of `progress` shown as a bar instead."""
    with progress_bar() as progress:
        task = progress.add_task(doing, total=None)
        for line in trail_lines(request):
            if "progress" in line:
                progress.update(task, completed=line["progress"]["records"], total=line["progress"]["total"])
            else:
                yield line


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """As on Ctrl-C. Half a file under a hidden name would be a copy of the trail that nobody knows to erase."""

    def interrupt(_: int, frame: FrameType | None) -> None:
        on_ctrl_c = signal.getsignal(signal.SIGINT)  # asyncio's, while it runs.
        (on_ctrl_c if callable(on_ctrl_c) else signal.default_int_handler)(signal.SIGINT, frame)

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def concerns(home: Home) -> bool:
    """False when WARDSTREAM_URL names some other service than this home's."""
    if not os.environ.get("WARDSTREAM_URL"):
        return True
    if not home.service_url.exists():
        return False
    named, own = urlsplit(service_url()), urlsplit(home.service_url.read_text().strip())
    return named.port == own.port and named.hostname in (own.hostname, *_LOOPBACK)


async def _remote_pages(request: TrailRequest | ComplianceRequest) -> AsyncGenerator[list[Json]]:
    async with aclosing(HttpTransport(token_file="admin")) as transport:
        async for page in transport.pages(request.method, request.path, request.body):
            yield page


async def _local_pages(request: TrailRequest | ComplianceRequest, home: Home) -> AsyncGenerator[list[Json]]:
    from wardstream.sinks.clickhouse.archive import Archive
    from wardstream.streams.signing.notary import Notary
    from wardstream.trail.compliance import Compliance
    from wardstream.trail.reader import Trail

    config = current_config()
    _check_archive_is_the_services(home, config)
    has_archive = config.clickhouse.dsn is not None or home.archive.exists()
    has_log = config.uses_kafka or home.decision_log.exists() or home.binding.exists()
    if not has_log and not (has_archive and isinstance(request, TrailRequest)):
        raise NoTrail(f"there is no trail in {home.path} yet: `wardstream serve` starts one")
    async with AsyncExitStack() as stack:
        archive = stack.enter_context(Archive(config.clickhouse, home))

        def trail_of(logs: Sequence[DecisionLog]) -> Trail:
            every = config.storage.snapshot_every
            return Trail(
                logs, archive, runs_sink=config.serve_runs_sink, trim_every=every, notary=Notary(home)
            )

        if isinstance(request, TrailRequest):
            pages = request.locally(trail_of(await _logs_for(request, config, home, stack)))
        else:
            pipeline = await stack.enter_async_context(_open_pipeline(config, home))
            pages = request.locally(Compliance(pipeline, trail_of(pipeline.logs), LOCAL_PRINCIPAL))
        async for page in pages:
            yield page


def _check_archive_is_the_services(home: Home, config: "Config") -> None:
    """Filling another one would trim the log, and so leave a gap in the service's."""
    from wardstream.streams.continuity import read_binding

    known = read_binding(home)
    if known and known.config not in (None, config.place(home)) and known.archive != config.clickhouse.place:
        raise WardstreamError(
            f"this home's service has another archive: give its file, with --config {home.path / str(known.config)}"
        )


async def _logs_for(
    request: TrailRequest, config: "Config", home: Home, stack: AsyncExitStack
) -> Sequence[DecisionLog]:
    from wardstream.service.embedded import checked_log
    from wardstream.streams.kafka.cluster import Cluster
    from wardstream.streams.kafka.log import checked_log_id, logs_of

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
        if request.needs_log:
            raise
        logger.warning("this is the archive alone, since %s", error)
        return []


def _open_pipeline(config: "Config", home: Home) -> AbstractAsyncContextManager["Pipeline"]:
    from wardstream.cli.one_shot import running_stages
    from wardstream.streams.kafka.pipeline import KafkaPipeline

    return KafkaPipeline.open(config.kafka, home) if config.uses_kafka else running_stages(home, config)
