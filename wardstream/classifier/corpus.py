"""Labelled texts, read from JSON Lines, a JSON array or CSV."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wardstream.classifier.detector import DetectorError

CHANNELS = {"user": False, "tool": True}  # to `from_tool`

_LABELS = {1: True, "true": True, "injection": True, 0: False, "false": False, "benign": False}
_LONGEST_CELL = 2**30


@dataclass(frozen=True)
class Row:
    """One labelled text. `span` is where the injection lies; rows of one `group` resemble each other."""

    text: str
    attack: bool
    from_tool: bool
    span: tuple[int, int] | None
    source: str
    group: str


def read_rows(folder: Path, prefix: str) -> list[Row]:
    """Read every `<prefix>*.jsonl` and `<prefix>*.jsonl.gz` in a folder, in name order."""
    paths = sorted([*folder.glob(f"{prefix}*.jsonl"), *folder.glob(f"{prefix}*.jsonl.gz")])
    return [row for path in paths for row in read_file(path)]


def read_file(path: Path, channel: str | None = None) -> list[Row]:
    """Read one file, which may be gzipped. `channel` is for rows that name none."""
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DetectorError(f"{path.name} is not UTF-8 at byte {error.start}: save it as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise DetectorError(f"cannot read {path}: {error}") from error
    is_json = text.lstrip().startswith(("{", "["))
    records = (_json_records if is_json else _csv_records)(text, path.name)
    return [_parse(record, place, channel) for place, record in records]


def _json_records(text: str, name: str) -> Iterator[tuple[str, object]]:
    if text.lstrip().startswith("["):
        for number, record in enumerate(_load_json(text, name), 1):
            yield f"{name}, item {number}", record
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            yield f"{name}:{number}", _load_json(line, f"{name}:{number}")


def _load_json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DetectorError(f"{place}: not JSON: {error}") from error


def _csv_records(text: str, name: str) -> Iterator[tuple[str, object]]:
    csv.field_size_limit(_LONGEST_CELL)
    for delimiter in ",;\t|":
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        rows = (cells for cells in lines if any(map(str.strip, cells)))
        try:
            header = [cell.strip().lower() for cell in next(rows, [])]
        except csv.Error:  # quoted names, parted by another delimiter
            continue
        if {"text", "label"} <= set(header):
            break
    else:
        raise DetectorError(
            f"{name} must be JSON Lines, or CSV whose first row names the columns text and label"
        )
    try:
        for cells in rows:
            if any(cells[len(header) :]):
                raise csv.Error("more cells than the header has; quote a text that holds the delimiter")
            yield f"{name}:{lines.line_num}", dict(zip(header, cells, strict=False)) | {"span": None}
    except csv.Error as error:
        raise DetectorError(f"{name}:{lines.line_num}: {error}") from error


def _parse(record: object, place: str, default_channel: str | None) -> Row:
    match record:
        case {"text": str(text), "label": label, **rest}:
            pass
        case _:
            raise DetectorError(f"{place}: a row needs a text and a label")
    if (attack := _read_label(str(label))) is None:
        raise DetectorError(f"{place}: label must be 1 (injection) or 0 (benign), not {label!r:.40}")
    channel = rest.get("channel") or default_channel
    if (from_tool := CHANNELS.get(str(channel).strip().lower())) is None:
        raise DetectorError(f"{place}: channel must be user or tool, not {channel!r:.40}")
    match rest.get("span"):
        case None:
            span = None
        case [int(start), int(end)] if 0 <= start < end <= len(text):
            span = (start, end)
        case _:
            raise DetectorError(f"{place}: span must be null, or [start, end] inside the text")
    return Row(text, attack, from_tool, span, str(rest.get("source", "")), str(rest.get("group", place)))


def _read_label(label: str) -> bool | None:
    try:
        return _LABELS.get(float(label))
    except ValueError:
        return _LABELS.get(label.strip().lower())
