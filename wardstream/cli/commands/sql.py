"""sql: a query of the auditor's own."""

import json
import sys

import click

from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import trail_lines
from wardstream.cli.output.terminal import column_widths, table_line
from wardstream.trail.answers import closing_line
from wardstream.trail.export.formats import write_cells, write_jsonl


@click.command()
@click.argument("query")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "jsonl"], case_sensitive=False),
    default="table",
    show_default=True,
)
@config_option
def sql(query: str, form: str) -> None:
    """Run one SELECT on the archive, and record that it was run. With - as QUERY, read it from stdin.

    The views are records, contacts, contact_history, sessions, mark_history, receivers and receiver_history.
    """
    lines = list(trail_lines("POST", "/v1/sql", {"query": sys.stdin.read() if query == "-" else query}))
    closing_line(lines, "done")
    columns, rows = lines[0]["columns"], [line["row"] for line in lines[1:-1]]
    if form == "table":
        cells = [columns, *([*map(_shown, row)] for row in rows)]
        widths = column_widths(cells)
        click.echo("\n".join(table_line(line, widths) for line in cells))
        return
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    if form == "csv":
        write_cells(columns, rows, sys.stdout)
    else:
        write_jsonl((dict(zip(columns, row, strict=True)) for row in rows), sys.stdout)


def _shown(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else value
