"""start-afresh: going on without state that is lost, on the record."""

import asyncio

import click

from wardstream.cli.options.config import config_option, current_config
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.locks import holding_data, is_served


@click.command("start-afresh")
@click.option("--reason", required=True, help="Why. It is kept in the record.")
@config_option
def start_afresh(reason: str) -> None:
    """Go on without a decision log, signing key or list of tokens that is lost.

    Only what is lost is replaced, and nothing is deleted. A new log has no marks or contacts, so have agents
    start new sessions. Restoring a backup is the better way back.
    """
    from wardstream.service.fresh_start import FreshStart

    config, home = current_config(), Home.from_environment()
    if not reason.strip():
        raise click.BadParameter("must not be blank", param_hint="--reason")
    if is_served(home):
        raise WardstreamError("stop `wardstream serve` first")
    with holding_data(home, 10):
        click.echo("\n".join(asyncio.run(FreshStart(home, config).run(reason))))
