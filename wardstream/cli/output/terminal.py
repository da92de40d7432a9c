"""Output for a terminal. Agents' text is shown, never obeyed: no escape sequence or markup gets through."""

import json
from collections.abc import Sequence

import click
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from wardstream.topics.encoding import Json

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


def printable(value: object) -> str:
    if value is None or value == "":
        return "-"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(value))


def table_line(cells: Sequence[object], widths: Sequence[int]) -> str:
    """A cell that is too wide pushes the rest along, since an id that is cut short is no use."""
    texts = map(printable, cells)
    padded = (
        set_cell_size(text, max(width, cell_len(text))) for text, width in zip(texts, widths, strict=True)
    )
    return "  ".join(padded).rstrip()


def column_widths(lines: Sequence[Sequence[object]], widest: int = 40) -> list[int]:
    return [
        min(max(cell_len(printable(cell)) for cell in column), widest) for column in zip(*lines, strict=True)
    ]


def print_rows(rows: Sequence[Json], *, as_json: bool, when_empty: str) -> None:
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif not rows:
        click.echo(when_empty)
    else:
        lines = [[name.upper() for name in rows[0]], *(list(row.values()) for row in rows)]
        widths = column_widths(lines)
        for line in lines:
            click.echo(table_line(line, widths))


def progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
