"""Rows as files."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from typing import IO, TextIO, cast

from wardstream.sinks.clickhouse.rows import READABLE_COLUMNS
from wardstream.topics.encoding import Json
from wardstream.trail.export.ocsf import ocsf_event

# Spreadsheets skip leading blanks, and some take the full-width signs too.
_FORMULA_START = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def write_jsonl(rows: Iterable[Json], file: IO[str]) -> None:
    for row in rows:
        file.write(json.dumps(row) + "\n")


def write_ocsf(rows: Iterable[Json], file: IO[str]) -> None:
    write_jsonl(map(ocsf_event, rows), file)


def write_csv(rows: Iterable[Json], file: IO[str]) -> None:
    write_cells(READABLE_COLUMNS, ([row[name] for name in READABLE_COLUMNS] for row in rows), file)


def write_cells(columns: Sequence[str], rows: Iterable[Sequence[object]], file: IO[str]) -> None:
    # Every cell is quoted, so that a semicolon or a tab in a text cannot start a cell of its own.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        value = " ".join(value)
    elif isinstance(value, list | dict):
        value = json.dumps(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value


def _write_parquet(rows: Iterable[Json], file: IO[str]) -> None:
    from wardstream.trail.export.parquet import write_parquet  # pyarrow is slow to import.

    write_parquet(rows, cast(TextIO, file).buffer)


WRITERS = {"csv": write_csv, "jsonl": write_jsonl, "parquet": _write_parquet, "ocsf": write_ocsf}
