"""token: who may call the service. These edit the home, so they run where the service does."""

import re
import secrets

import click

from wardstream.cli.options.config import config_option
from wardstream.cli.output.terminal import json_flag, print_rows
from wardstream.gateway.tokens import ROLES, Role, Tokens
from wardstream.home import Home


@click.group()
def token() -> None:
    """Bearer tokens and their roles."""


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
@config_option
def create(name: str | None, role: Role, agent: str | None) -> None:
    """Print a new token, once. NAME is recorded for good with all that the token does."""
    if agent is not None and not agent.strip():
        raise click.BadParameter("must not be blank", param_hint="--agent")
    if agent is not None and re.search(r"[?,|]|\[.+\]", agent):
        click.echo("warning: a token has one glob, in which only * is a wildcard", err=True)
    name = name or f"{role}-{secrets.token_hex(3)}"
    click.echo(Tokens(Home.from_environment()).create(name, role, agent))
    click.echo(f"This token is named {name}. It is not stored, so keep it now.", err=True)


@token.command()
@click.argument("name")
@config_option
def revoke(name: str) -> None:
    """Make a token useless at once."""
    Tokens(Home.from_environment()).revoke(name)
    click.echo(f"The token {name} is revoked.")


@token.command("list")
@json_flag
@config_option
def list_tokens(as_json: bool) -> None:
    """List the tokens' names and roles."""
    rows = [
        {"name": grant.name, "role": grant.role, "agent_id": grant.agent_id, "revoked": grant.revoked}
        for grant in Tokens(Home.from_environment()).grants()
    ]
    print_rows(rows, as_json=as_json, when_empty="No tokens yet.")
