"""Reading the trail: through the service while it runs, and straight from the home when it does not."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wardstream.cli.common import current_config
from wardstream.cli.display import progress_bar
from wardstream.cli.turns import TURN_SECONDS, take_turn
from wardstream.client.http import HttpTransport, service_url
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.log import DecisionLog
from wardstream.topics.encoding import Json

if TYPE_CHECKING:
    from wardstream.streams.trail import Trail

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class NoTrail(WardstreamError):
    """Nothing has run in this home yet."""


@dataclass(frozen=True)
class TrailRequest:
    """One question, as the service takes it and as a local trail does."""

    method: str
    path: str
    body: Json | None
    locally: Callable[["Trail"], AsyncIterator[list[Json]]]


def trail_lines(request: TrailRequest) -> Iterator[Json]:
    home = Home.from_environment()
    with ExitStack() as stack:
        turn = asyncio.run(take_turn(home, TURN_SECONDS)) if _concerns(home) else None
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


def lines_with_progress(request: TrailRequest, doing: str) -> Iterator[Json]:
    """The answer's lines, with those of `progress` shown as a bar instead."""
    with progress_bar() as progress:
        task = progress.add_task(doing, total=None)
        for line in trail_lines(request):
            if "progress" in line:
                progress.update(task, completed=line["progress"]["records"], total=line["progress"]["total"])
            else:
                yield line


def _concerns(home: Home) -> bool:
    """False when WARDSTREAM_URL names some other service than this home's."""
    if not os.environ.get("WARDSTREAM_URL"):
        return True
    if not home.service_url.exists():
        return False
    named, own = urlsplit(service_url()), urlsplit(home.service_url.read_text().strip())
    return named.port == own.port and named.hostname in (own.hostname, *_LOOPBACK)


async def _remote_pages(request: TrailRequest) -> AsyncGenerator[list[Json]]:
    async with aclosing(HttpTransport(token_file="admin")) as transport:
        async for page in transport.pages(request.method, request.path, request.body):
            yield page


async def _local_pages(request: TrailRequest, home: Home) -> AsyncGenerator[list[Json]]:
    from wardstream.sinks.clickhouse import Archive
    from wardstream.streams.embedded.log import SqliteLog
    from wardstream.streams.kafka.cluster import Cluster
    from wardstream.streams.kafka.log import logs_of
    from wardstream.streams.trail import Trail

    config = current_config()
    async with AsyncExitStack() as stack:
        logs: Sequence[DecisionLog] = []
        if config.uses_kafka:
            logs = logs_of(await stack.enter_async_context(Cluster.open(config.kafka)))
        elif home.decision_log.exists():
            logs = [await stack.enter_async_context(SqliteLog(home.decision_log))]
        elif config.clickhouse.dsn is None and not home.archive.exists():
            raise NoTrail(f"there is no trail in {home.path} yet: `wardstream serve` starts one")
        archive = stack.enter_context(Archive(config.clickhouse, home))
        trail = Trail(
            logs, archive, runs_sink=config.serve_runs_sink, trim_every=config.storage.snapshot_every
        )
        async for page in request.locally(trail):
            yield page
