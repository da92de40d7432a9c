"""logs: the trail as a table or a file."""

import sys
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, count
from pathlib import Path

import click

from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import trail_lines
from wardstream.cli.options.filters import filter_options, say_what_is_left_out
from wardstream.cli.options.output_paths import OutputPath
from wardstream.cli.output.sigterm import unwinding_on_sigterm
from wardstream.cli.output.terminal import column_widths, counted, progress_bar, table_line
from wardstream.errors import NoVerdict
from wardstream.home import replacing
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import ACCESS, REFUSAL
from wardstream.trail.answers import NoTrail, closing_line
from wardstream.trail.export.formats import WRITERS

TABLE_ROWS = 200
FOLLOW_SECONDS = 1.0

_HEADINGS = ("TIME (UTC)", "EVENT", "DECISION", "AGENT", "SESSION", "SOURCE", "ACTION", "SCORE", "EVENT ID")


@click.command()
@filter_options
@click.option(
    "--limit",
    type=click.IntRange(1),
    help=f"Only the newest so many. Default: {TABLE_ROWS} in a table, all in an export.",
)
@click.option("--follow", "-f", is_flag=True, help="Go on printing records as they come.")
@click.option(
    "--export",
    type=click.Choice(list(WRITERS), case_sensitive=False),
    help="Write every column in this format.",
)
@click.option("--output", type=OutputPath(), help="The export's file. Default: stdout.")
@config_option
def logs(
    wanted: RecordFilter, limit: int | None, follow: bool, export: str | None, output: Path | None
) -> None:
    """Show or export the trail, oldest first."""
    if output is not None and (export is None or follow):
        raise click.UsageError("--output needs --export, and cannot go with --follow")
    if export == "parquet" and output is None:
        # In a pipe, an export that failed half-way would still get its footer, and pass for a whole one.
        raise click.UsageError("--export parquet needs --output, and cannot go with --follow")
    closing: Json = {}
    if export is not None:
        _export(chain.from_iterable(_polls(wanted, limit, follow, closing)), export, output)
    else:
        _print_table(_polls(wanted, limit or TABLE_ROWS, follow, closing), follow)
    if limit is None and closing.get("next"):
        more = "--limit or --export gives more"
        click.echo(f"These are the newest {TABLE_ROWS} of {closing['total']:,}; {more}.", err=True)
    if export is not None or wanted.subject is not None:
        say_what_is_left_out(wanted)


def _polls(wanted: RecordFilter, newest: int | None, follow: bool, closing: Json) -> Iterator[Iterator[Json]]:
    """The rows so far, then, when following, those that are new at each look. It fills in `closing`."""

    def look() -> Iterator[Json]:
        search = {name: _plain(value) for name, value in wanted}
        search |= {"after": closing["position"]} if closing else {"newest": newest}
        line: Json = {}
        for line in trail_lines("POST", "/v1/records/search", search):
            if "row" in line:
                yield line["row"]
        closing.update(line, position=closing_line([line], "position"))

    while follow:
        # A whole look or none of it, so that nothing is shown twice when the service restarts under it.
        try:
            yield iter(list(look()))
        except (NoVerdict, NoTrail):
            if not closing:
                raise
        time.sleep(FOLLOW_SECONDS)
    yield look()


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value


def _export(rows: Iterator[Json], form: str, output: Path | None) -> None:
    if output is None:
        sys.stdout.reconfigure(encoding="utf-8", newline="", line_buffering=True)  # type: ignore[union-attr]
        WRITERS[form](rows, sys.stdout)
        return
    with unwinding_on_sigterm(), replacing(output) as file, progress_bar() as progress:
        written = count()
        WRITERS[form](
            (row for row, _ in zip(progress.track(rows, description="Exporting"), written, strict=False)),
            file,
        )
    click.echo(f"{counted(next(written), 'record')} written to {output}", err=True)


def _print_table(polls: Iterator[Iterator[Json]], follow: bool) -> None:
    first = [_cells(row) for row in next(polls)]
    if not first and not follow:
        click.echo("No records match.")
        return
    widths = column_widths([_HEADINGS, *first])
    for cells in chain([_HEADINGS], first, map(_cells, chain.from_iterable(polls))):
        click.echo(table_line(cells, widths))


def _cells(row: Json) -> tuple[object, ...]:
    return (
        row["time"][:19].replace("T", " "),
        row["kind"],
        row["decision"]
        if row["would_be"] == row["decision"]
        else f"{row['decision']} (shadow {row['would_be']})",
        row["agent_id"],
        row["session_id"],
        row["principal"] if row["kind"] == ACCESS else row["source_id"] or row["channel"],
        row["tool"]
        or row["action_type"]
        or (row["reasons"][0] if row["kind"] in (REFUSAL, ACCESS) else None),
        None if row["score"] is None else f"{row['score']:.3f}",
        row["event_id"],
    )
