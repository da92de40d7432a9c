"""A worker process: the agents that it was asked for, its monitor, and a watch on the topics."""

import asyncio
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, closing, suppress

from wardstream.classifier import Detector
from wardstream.ledger.log import DecisionLog, LogError
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.classify import Classifier
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.agents.classify import classify_role
from wardstream.streams.kafka.agents.decide import decide_role
from wardstream.streams.kafka.agents.sink import sink_role
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.layout import Layout
from wardstream.streams.kafka.monitor import Monitor
from wardstream.streams.kafka.replies import Replies
from wardstream.streams.kafka.role import DRAIN_SECONDS, Role
from wardstream.streams.pool.processes import Pool

WATCH_EVERY_SECONDS = 3.0


async def _watch(layout: Layout, roles: Sequence[Role], stop: asyncio.Event) -> None:
    while not stop.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), WATCH_EVERY_SECONDS)
        with suppress(LogError, TimeoutError):  # The lanes deal with a Kafka that does not answer.
            async with asyncio.timeout(0 if stop.is_set() else DRAIN_SECONDS):
                await layout.check()
                for role in roles:
                    await role.check_places()


async def run_worker(
    cluster: Cluster,
    stop: asyncio.Event,
    *,
    detector: Detector | None,
    new_decider: Callable[[DecisionLog], Decider] | None,
    archive: Archive | None,
    trim_every: int,
    monitor_at: tuple[str, int] | None = None,
    cuts: bool = True,
) -> None:
    """Run each of classify, decide and sink that is given what it needs, until `stop` or a fault of the topics."""
    async with AsyncExitStack() as stack:
        datadir = stack.enter_context(tempfile.TemporaryDirectory(prefix="wardstream-faust-"))
        pool = stack.enter_context(closing(Pool()))
        roles: list[Role] = []
        if detector is not None:
            classifier = stack.enter_context(closing(Classifier(detector, cuts=cuts, pool=pool)))
            roles.append(classify_role(cluster, datadir, classifier))
        if new_decider is not None:
            replies = await stack.enter_async_context(Replies.open(cluster.settings))
            roles.append(decide_role(cluster, datadir, new_decider, replies, pool))
        if archive is not None:
            roles.append(sink_role(cluster, datadir, archive, trim_every))
        layout = Layout(cluster, {topic for role in roles for topic in (*role.consumes, *role.also_uses)})
        await layout.check()
        if monitor_at is not None:
            monitor = Monitor(
                cluster.reader,
                lambda: {(role.name, key): lane for role in roles for key, lane in role.lanes.items()},
                lambda: [role.name for role in roles if not role.has_joined],
            )
            await stack.enter_async_context(monitor.serving(*monitor_at))
        running = [asyncio.create_task(role.run(stop)) for role in roles]
        running.append(asyncio.create_task(_watch(layout, roles, stop)))
        await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        stop.set()
        await asyncio.wait(running)
        await asyncio.gather(*running)
