"""serve and worker: the commands that run until they are told to stop."""

import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from typing import Any

import click

from wardstream.cli.common import config_option, config_path, current_config, kafka_config
from wardstream.cli.service_log import FORMATS, start_logging
from wardstream.defaults import DEFAULT_HOST
from wardstream.home import Home
from wardstream.locks import holding_data

STAGES = ("classify", "decide", "sink")
ROLES = (*STAGES, "webhook")

_log_format_option = click.option(
    "--log-format",
    type=click.Choice(FORMATS, case_sensitive=False),
    envvar="WARDSTREAM_LOG_FORMAT",
    help="Of the service's own log. Default: text at a terminal, else json.",
)


def _address(_: click.Context, __: click.Parameter, value: str | None) -> tuple[str, int] | None:
    if value is None:
        return None
    host, _colon, port = value.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise click.BadParameter("must be PORT or HOST:PORT")
    return host.strip("[]") or DEFAULT_HOST, int(port)


def _run_until_signalled(service: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> None:
    import uvloop

    async def run() -> None:
        stop = asyncio.Event()
        for signalled in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signalled, stop.set)
        await service(stop)

    # A batch's objects die by themselves, and the state holds no cycles: frequent collections find nothing.
    gc.set_threshold(10_000)
    # A write to the log hands the interpreter's lock back and forth, and by default waits 5 ms for it each time.
    sys.setswitchinterval(0.001)
    uvloop.run(run())


@click.command()
@click.option("--host", help="The address to listen on. Default: server.host, 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: server.port, 8019. 0 takes a free one.")
@_log_format_option
@config_option
def serve(host: str | None, port: int | None, log_format: str | None) -> None:
    """Run the whole pipeline here or, with Kafka configured, a gateway to the workers."""
    config, home = current_config(), Home.from_environment()
    address = (host or config.server.host, config.server.port if port is None else port)
    from wardstream.config import warn_of_flaws
    from wardstream.gateway.server import serve as run_service
    from wardstream.policy.secrets.catalogue import load_catalogue

    start_logging(log_format)
    # Few verdicts need it, so the start does not wait for it.
    threading.Thread(target=load_catalogue, name="secret-rules", daemon=True).start()
    if config.uses_kafka:
        warn_of_flaws(config, config_path())
    _run_until_signalled(lambda stop: run_service(config, home, *address, stop))


@click.command()
@click.option(
    "--role",
    "roles",
    type=click.Choice(ROLES, case_sensitive=False),
    multiple=True,
    help="Repeatable. Default: the first three, less the sink where `serve` runs it.",
)
@click.option(
    "--monitor",
    callback=_address,
    metavar="[HOST:]PORT",
    help="Serve /health and /metrics here, with no token.",
)
@_log_format_option
@config_option
def worker(roles: tuple[str, ...], monitor: tuple[str, int] | None, log_format: str | None) -> None:
    """Run stages as Faust agents on Kafka."""
    config, path, home = kafka_config(), config_path(), Home.from_environment()
    from wardstream.classifier import load_detector
    from wardstream.config import parse_webhook
    from wardstream.policy.secrets.catalogue import load_catalogue
    from wardstream.sinks.clickhouse import Archive
    from wardstream.streams.continuity import bind_to_kafka, check_workers_key
    from wardstream.streams.decide import Decider
    from wardstream.streams.kafka.cluster import Cluster
    from wardstream.streams.kafka.log import checked_log_id, logs_of
    from wardstream.streams.kafka.worker import run_worker
    from wardstream.streams.notary import Notary
    from wardstream.streams.webhook.stage import WebhookStage

    roles = roles or tuple(role for role in STAGES if role != "sink" or not config.serve_runs_sink)
    if monitor is not None and set(roles).isdisjoint(STAGES):
        raise click.UsageError(
            "--monitor needs a role besides webhook; `wardstream webhook status` shows that one"
        )
    start_logging(log_format)
    detector = load_detector(config.classifier.model) if "classify" in roles else None
    if "classify" in roles or "decide" in roles:
        load_catalogue()  # Now, since a worker that stalls later loses its partitions.
    with ExitStack() as stack:
        needs_archive = "sink" in roles or "webhook" in roles
        if needs_archive and config.clickhouse.is_embedded:
            stack.enter_context(holding_data(home, 5))
        archive = stack.enter_context(Archive(config.clickhouse, home)) if needs_archive else None

        async def work(stop: asyncio.Event) -> None:
            async with AsyncExitStack() as running:
                cluster = await running.enter_async_context(Cluster.open(config.kafka))
                if set(roles) != {"classify"}:  # That one has no state, and may not read the log.
                    log_id = await checked_log_id(cluster, home, config.clickhouse if needs_archive else None)
                    if "decide" in roles:
                        check_workers_key(home, log_id)
                    bind_to_kafka(home, log_id, config.place(home), config.clickhouse.place)
                if archive is not None and "webhook" in roles:
                    webhook = WebhookStage(logs_of(cluster), archive, home)
                    await running.enter_async_context(webhook.running(config.webhook, path, parse_webhook))
                if set(roles).isdisjoint(STAGES):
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
                    new_decider=new_decider if "decide" in roles else None,
                    archive=archive if "sink" in roles else None,
                    trim_every=config.storage.snapshot_every,
                    monitor_at=monitor,
                )

        _run_until_signalled(work)
