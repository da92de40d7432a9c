"""serve and worker: the commands that run until they are told to stop."""

import click

from wardstream.cli.options.config import config_option, current_config, kafka_config
from wardstream.cli.output.service_log import FORMATS, start_logging
from wardstream.defaults import DEFAULT_HOST
from wardstream.home import Home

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


@click.command()
@click.option("--host", help="The address to listen on. Default: server.host, 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: server.port, 8019. 0 takes a free one.")
@_log_format_option
@config_option
def serve(host: str | None, port: int | None, log_format: str | None) -> None:
    """Run the whole pipeline here or, with Kafka configured, a gateway to the workers."""
    config, home = current_config(), Home.from_environment()
    address = (host or config.server.host, config.server.port if port is None else port)
    from wardstream.service import server

    start_logging(log_format)
    server.serve(config, home, *address)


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
    config, home = kafka_config(), Home.from_environment()
    from wardstream.service.worker import work

    roles = roles or tuple(role for role in STAGES if role != "sink" or not config.serve_runs_sink)
    if monitor is not None and set(roles).isdisjoint(STAGES):
        raise click.UsageError(
            "--monitor needs a role besides webhook; `wardstream webhook status` shows that one"
        )
    start_logging(log_format)
    work(config, home, set(roles), monitor)
