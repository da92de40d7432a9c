"""`wardstream worker`: some of the stages, on Kafka."""

import asyncio
from collections.abc import Set
from contextlib import AsyncExitStack, ExitStack
from functools import partial

from wardstream.classifier import Detector, load_detector
from wardstream.config import Config
from wardstream.home import Home
from wardstream.locks import holding_data
from wardstream.policy.secrets.catalogue import load_catalogue
from wardstream.service.alerting import alerting
from wardstream.service.process import run_until_signalled
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.continuity import bind_to_kafka, check_workers_key
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import checked_log_id, logs_of
from wardstream.streams.kafka.worker import run_worker
from wardstream.streams.signing.notary import Notary

STOP_SECONDS = 25.0
"""Faust waits minutes for a broker that keeps its connections open and says nothing."""


def work(config: Config, home: Home, roles: Set[str], monitor: tuple[str, int] | None) -> None:
    detector = load_detector(config.classifier.model) if "classify" in roles else None
    if "classify" in roles or "decide" in roles:
        load_catalogue()  # Now, since a worker that stalls later loses its partitions.
    with ExitStack() as stack:
        archive = None
        if "sink" in roles or "webhook" in roles:
            if config.clickhouse.is_embedded:
                stack.enter_context(holding_data(home, 5))
            archive = stack.enter_context(Archive(config.clickhouse, home))
        stages = partial(_work, config, home, roles, monitor, detector, archive)
        run_until_signalled(stages, stop_within=STOP_SECONDS)


async def _work(
    config: Config,
    home: Home,
    roles: Set[str],
    monitor: tuple[str, int] | None,
    detector: Detector | None,
    archive: Archive | None,
    stop: asyncio.Event,
) -> None:
    async with AsyncExitStack() as running:
        cluster = await running.enter_async_context(Cluster.open(config.kafka))
        if roles != {"classify"}:  # That one has no state, and may not read the log.
            log_id = await checked_log_id(cluster, home, None if archive is None else config.clickhouse)
            if "decide" in roles:
                check_workers_key(home, log_id)
            bind_to_kafka(home, log_id, config.place(home), config.clickhouse.place)
        if archive is not None and "webhook" in roles:
            await running.enter_async_context(alerting(logs_of(cluster), archive, config, home))
        if roles == {"webhook"}:
            await stop.wait()
            return
        new_decider = partial(
            Decider,
            snapshot_every=config.storage.snapshot_every,
            footprint=config.footprint(home, *(monitor[1:] if monitor else ())),
            notary=Notary(home),
            retention_days_in_file=config.audit.retention_days,
        )
        await run_worker(
            cluster,
            stop,
            detector=detector,
            cuts=config.classifier.cut,
            new_decider=new_decider if "decide" in roles else None,
            archive=archive if "sink" in roles else None,
            trim_every=config.storage.snapshot_every,
            monitor_at=monitor,
        )
