"""serve and worker: the commands that run until they are told to stop."""

import asyncio
import logging
import signal
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from typing import Any

import click

from wardstream.cli.common import config_option, config_path, current_config, kafka_config
from wardstream.home import Home
from wardstream.locks import holding_data

ROLES = ("classify", "decide", "sink")


def _run_until_signalled(service: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> None:
    import uvloop

    async def run() -> None:
        stop = asyncio.Event()
        for signalled in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signalled, stop.set)
        await service(stop)

    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING, force=True
    )
    logging.getLogger("wardstream").setLevel(logging.INFO)
    uvloop.run(run())


@click.command()
@click.option("--host", help="The address to listen on. Default: server.host, 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: server.port, 8019. 0 takes a free one.")
@config_option
def serve(host: str | None, port: int | None) -> None:
    """Run the whole pipeline here or, with Kafka configured, a gateway to the workers."""
    config, path, home = current_config(), config_path(), Home.from_environment()
    address = (host or config.server.host, config.server.port if port is None else port)
    from wardstream.gateway.server import serve as run_service

    _run_until_signalled(lambda stop: run_service(config, path, home, *address, stop))


@click.command()
@click.option(
    "--role",
    "roles",
    type=click.Choice(ROLES, case_sensitive=False),
    multiple=True,
    help="Repeatable. Default: all three, less the sink where `serve` runs it.",
)
@config_option
def worker(roles: tuple[str, ...]) -> None:
    """Run stages as Faust agents on Kafka."""
    config, home = kafka_config(), Home.from_environment()
    from wardstream.classifier import load_detector
    from wardstream.sinks.clickhouse import Archive
    from wardstream.streams.kafka.worker import run_worker

    roles = roles or tuple(role for role in ROLES if role != "sink" or not config.serve_runs_sink)
    detector = load_detector(config.classifier.model) if "classify" in roles else None
    with ExitStack() as stack:
        if "sink" in roles and config.clickhouse.is_embedded:
            stack.enter_context(holding_data(home, 5))
        archive = stack.enter_context(Archive(config.clickhouse, home)) if "sink" in roles else None
        _run_until_signalled(
            lambda stop: run_worker(
                config.kafka,
                stop,
                detector=detector,
                decides="decide" in roles,
                archive=archive,
                snapshot_every=config.storage.snapshot_every,
                own_paths=config.own_paths(home),
            )
        )
