"""hold: legal holds, which keep records from erasure and retention."""

from typing import cast

import click

from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import trail_lines
from wardstream.cli.options.exact_ids import refuse_pattern
from wardstream.cli.options.filters import is_in_trail
from wardstream.cli.output.terminal import counted, json_flag, print_rows, printable
from wardstream.topics.encoding import Json
from wardstream.trail.answers import closing_line


@click.group()
def hold() -> None:
    """Legal holds: what neither retention nor `erase` may remove."""


@hold.command()
@click.option(
    "--source", metavar="ID", help="A sender, with the sessions that they are in or that name them."
)
@click.option("--agent", metavar="ID", help="All of one agent's records.")
@click.option("--session", metavar="ID", help="A session, of any agent.")
@click.option("--reason", required=True, help="Why. It is kept in the hold's record.")
@config_option
def add(reason: str, **options: str | None) -> None:
    """Keep these records, and later ones too, until the hold is released."""
    given = [(on, name) for on, name in options.items() if name is not None]
    if len(given) != 1:
        raise click.UsageError("give one of --source, --agent and --session")
    ((on, name),) = given
    refuse_pattern(on, name, lambda: is_in_trail(on, name))
    placed = closing_line(trail_lines("POST", "/v1/holds/add", {f"{on}_id": name, "reason": reason}), "hold")
    click.echo(
        f"{placed['hold_id']} holds the {on} {printable(placed['name'])}, "
        f"with {counted(placed['records'], 'record')} so far."
    )
    if placed["naming"]:
        click.echo(f"It also holds {counted(placed['naming'], 'session')} in which they are only named.")
    elif not placed["records"]:
        click.echo("Check the id: until a record has it, this keeps nothing.", err=True)
    if placed["not_held"]:
        click.echo(
            f"Not held: {counted(placed['not_held'], 'more session')} in which they are named. "
            "Add a hold with another --reason.",
            err=True,
        )
    elif on == "source":
        click.echo("A later session that only names them needs another hold.", err=True)


@hold.command("list")
@json_flag
@config_option
def list_holds(as_json: bool) -> None:
    """List the holds in force, oldest first."""
    rows = cast(list[Json], closing_line(trail_lines("GET", "/v1/holds"), "holds"))
    print_rows(rows, as_json=as_json, when_empty="No legal holds.")
    if not all(row["complete"] for row in rows):
        click.echo("A hold is on some partitions only: run its `hold add` or `hold release` again.", err=True)


@hold.command()
@click.argument("hold_id", metavar="ID")
@config_option
def release(hold_id: str) -> None:
    """End a hold. Within a day, retention erases what is too old and under no other hold."""
    closing_line(trail_lines("POST", "/v1/holds/release", {"hold_id": hold_id}), "released")
    click.echo(f"{hold_id} is released.")
