"""token: who may call the service. These edit the home, so they run where the service does."""

import asyncio
import re
import secrets
import time
from contextlib import suppress

import click

from wardstream.cli.options.config import config_option, latest_config
from wardstream.cli.options.times import seconds
from wardstream.cli.output.terminal import json_flag, print_rows
from wardstream.errors import WardstreamError
from wardstream.gateway.tokens import ROLES, Role, Tokens, written_time
from wardstream.home import Home

_NOT_SHARED = "the other gateways do not know of this until a gateway in this home reaches Kafka"
_NOT_LEARNED = "this home's list may lack what other gateways have changed"


@click.group()
def token() -> None:
    """Bearer tokens and their roles."""


def _share() -> WardstreamError | None:
    """Gives the failure, since neither a cluster that is down nor a broken file may hold up a revocation."""
    try:
        if (config := latest_config()).uses_kafka:
            from wardstream.service.token_commands import share_tokens

            asyncio.run(share_tokens(Home.from_environment(), config.kafka))
    except WardstreamError as error:
        return error
    return None


def _share_or_warn(consequence: str) -> None:
    if failure := _share():
        click.echo(f"warning: on Kafka, {consequence}: {failure}", err=True)


def _lifetime(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if (span := seconds(context, parameter, text)) == 0:
        raise click.BadParameter("must be more than 0")
    return span


@token.command()
@click.argument("name", required=False)
@click.option("--role", type=click.Choice(ROLES, case_sensitive=False), required=True)
@click.option(
    "--agent",
    "--agent-id",
    "agent",
    metavar="GLOB",
    help="Bind the token to one agent_id, or to a glob: 'airline-*'.",
)
@click.option("--expires-in", metavar="SPAN", callback=_lifetime, help="Such as 90d. Default: never.")
@config_option
def create(name: str | None, role: Role, agent: str | None, expires_in: int | None) -> None:
    """Print a new token, once. NAME is recorded for good with all that the token does."""
    if agent is not None and not agent.strip():
        raise click.BadParameter("must not be blank", param_hint="--agent")
    if agent is not None and role == "metrics":
        raise click.BadParameter("the metrics concern every agent", param_hint="--agent")
    if agent is not None and re.search(r"[?,|]|\[.+\]", agent):
        click.echo("warning: a token has one glob, in which only * is a wildcard", err=True)
    name = name or f"{role}-{secrets.token_hex(3)}"
    _share_or_warn(_NOT_LEARNED)
    click.echo(Tokens(Home.from_environment()).create(name, role, agent, expires_in))
    click.echo(f"This token is named {name}. It is not stored, so keep it now.", err=True)
    _share_or_warn(_NOT_SHARED)


@token.command()
@click.argument("name")
@click.option(
    "--overlap",
    metavar="SPAN",
    default="1h",
    show_default=True,
    callback=seconds,
    help="How long the old token still works. 0s ends it at once.",
)
@click.option("--expires-in", metavar="SPAN", callback=_lifetime, help="Default: as long as the old one had.")
@config_option
def rotate(name: str, overlap: int, expires_in: int | None) -> None:
    """Print a new token with the same name and rights, once."""
    _share_or_warn(_NOT_LEARNED)
    click.echo(Tokens(Home.from_environment()).rotate(name, overlap, expires_in))
    ends = written_time(time.time() + overlap)
    click.echo(f"Keep this token now. The old one named {name} ends by {ends}.", err=True)
    _share_or_warn(_NOT_SHARED)


@token.command()
@click.argument("name")
@config_option
def revoke(name: str) -> None:
    """Make a token useless at once, or end a person's sign-ins."""
    tokens = Tokens(Home.from_environment())
    with suppress(WardstreamError):  # It may be another home's, of which this one has yet to learn.
        tokens.revoke(name)
    failure = _share()
    known = tokens.grants()
    try:
        tokens.revoke(name)
    except WardstreamError as error:
        raise WardstreamError(f"{error}. Also, {failure}") if failure else error from None
    if failure := failure or (_share() if tokens.grants() != known else None):
        raise WardstreamError(
            f"the token {name} is revoked in this home, but on Kafka {_NOT_SHARED}: {failure}"
        )
    click.echo(f"The token {name} is revoked.")


@token.command("list")
@json_flag
@config_option
def list_tokens(as_json: bool) -> None:
    """List the tokens' names, roles and ends."""
    _share_or_warn(_NOT_LEARNED)
    rows = [
        {
            "name": grant.name,
            "role": grant.role,
            "agent_id": grant.agent_id,
            "revoked": grant.revoked,
            "expires": written_time(grant.expires),
            "expired": grant.has_expired(time.time()),
        }
        for grant in Tokens(Home.from_environment()).grants()
    ]
    print_rows(rows, as_json=as_json, when_empty="No tokens yet.")
