"""Output for a terminal. Agents' text is shown, never obeyed: no escape sequence or markup gets through."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, TypeVar, cast

import click

from wardstream.topics.encoding import Json

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

Item = TypeVar("Item")

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


def printable(value: object) -> str:
    if value is None or value == "":
        return "-"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(value))


def _columns_taken(text: str) -> int:
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(letter) in ("W", "F") else 1 for letter in spacing)


def table_line(cells: Sequence[object], widths: Sequence[int]) -> str:
    """A cell that is too wide pushes the rest along, since an id that is cut short is no use."""
    texts = map(printable, cells)
    padded = (text + " " * (width - _columns_taken(text)) for text, width in zip(texts, widths, strict=True))
    return "  ".join(padded).rstrip()


def column_widths(lines: Sequence[Sequence[object]], widest: int = 40) -> list[int]:
    return [
        min(max(_columns_taken(printable(cell)) for cell in column), widest)
        for column in zip(*lines, strict=True)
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


class _NoProgress:
    """For wardstream-client, which has no room for Rich."""

    def add_task(self, description: str, total: float | None) -> "TaskID":
        return cast("TaskID", 0)

    def update(self, task: "TaskID", **_: object) -> None:
        pass

    def track(self, items: Iterable[Item], **_: object) -> Iterable[Item]:
        return items


def progress_bar() -> AbstractContextManager["Progress | _NoProgress"]:
    try:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
    except ModuleNotFoundError:
        return nullcontext(_NoProgress())
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
