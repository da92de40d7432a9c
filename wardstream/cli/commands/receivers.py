"""receivers: those that an approver has trusted."""

import uuid

import click

from wardstream.cli.commands.tables import agent_option, limit_option, listed
from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import call_as_operator
from wardstream.cli.output.terminal import json_flag, print_rows, printable
from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json

_COVERS = {
    "address": "{address}",
    "site": "every page of {address}",
    "page": "the page {address}",
    "mention": "{address}, only as a mention in `{argument}`",
}


def described(receiver: Json) -> str:
    what = _COVERS[receiver["covers"]].format(
        address=receiver["address"] or "(not kept)", argument=receiver["argument"]
    )
    through = f" through {receiver['tool']}" if receiver["tool"] else ""
    return printable(f"{what}, for {receiver['action_type']}{through}")


def print_answer(verdict: Json) -> None:
    click.echo(printable(verdict["explanation"]))
    if ids := verdict.get("receiver_ids"):
        for row in listed("receivers", verdict["agent_id"], find=ids[0] if len(ids) == 1 else None):
            if row["receiver_id"] in ids:
                click.echo(f"  {row['receiver_id']}  {described(row)}")


@click.group()
def receivers() -> None:
    """The receivers that are not asked about again."""


@receivers.command("list")
@agent_option
@click.option("--find", metavar="TEXT", help="Only those whose id, address or agent holds this text.")
@limit_option
@json_flag
@config_option
def list_receivers(agent: str | None, find: str | None, limit: int | None, as_json: bool) -> None:
    """List each with what its trust covers, and who gave it."""
    print_rows(
        listed("receivers", agent, limit, find=find), as_json=as_json, when_empty="No trusted receivers."
    )


@receivers.command()
@click.argument("offer_id")
@click.option("--dry-run", is_flag=True, help="Only show what it would trust.")
@config_option
def trust(offer_id: str, dry_run: bool) -> None:
    """Trust the receivers of a call that a host, such as Claude Code, asked you about.

    The host's prompt gives the id, which lasts for a day. Run this yourself: an agent's shell may not.
    """
    offer = _row(
        "offers", "offer_id", offer_id, "no open offer has that id; the next prompt brings a new one"
    )
    if dry_run:
        click.echo("\n".join(f"It would trust {described(one)}." for one in offer["receivers"]))
    else:
        _post("trust", agent_id=offer["agent_id"], offer_id=offer_id)


@receivers.command()
@click.argument("receiver_id")
@config_option
def revoke(receiver_id: str) -> None:
    """Have calls to this receiver asked about again."""
    row = _row("receivers", "receiver_id", receiver_id, "`wardstream receivers list` has no such receiver_id")
    _post("revoke", agent_id=row["agent_id"], receiver_id=receiver_id)


def _row(listing: str, column: str, wanted: str, when_missing: str) -> Json:
    for row in listed(listing, None, find=wanted):
        if row[column] == wanted:
            return row
    raise WardstreamError(when_missing)


def _post(action: str, **fields: str) -> None:
    print_answer(
        call_as_operator("POST", f"/v1/receivers/{action}", {"event_id": uuid.uuid4().hex, **fields})
    )
