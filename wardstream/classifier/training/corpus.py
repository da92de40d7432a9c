"""Labelled rows: reading them, and setting some aside for calibration."""

import gzip
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wardstream.classifier.detector import DetectorError

CHANNELS = {"user": False, "tool": True}  # to `from_tool`

_HELD_OUT_SHARE = 0.10
_MOST_HELD_OUT = 0.35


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
    return [row for path in paths for row in _read_file(path)]


def _read_file(path: Path) -> Iterator[Row]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield _parse(line, place=f"{path.name}:{number}")
    except (OSError, EOFError) as error:
        raise DetectorError(f"cannot read {path}: {error}") from error


def _parse(line: bytes, *, place: str) -> Row:
    try:
        fields = json.loads(line)
    except ValueError as error:
        raise DetectorError(f"{place}: not JSON: {error}") from error
    match fields:
        case {"text": str(text), "label": 0 | 1 as label, "channel": "user" | "tool" as channel}:
            pass
        case _:
            raise DetectorError(f"{place}: a row needs text, label (0 or 1) and channel (user or tool)")
    match fields.get("span"):
        case None:
            span = None
        case [int(start), int(end)] if 0 <= start < end <= len(text):
            span = (start, end)
        case _:
            raise DetectorError(f"{place}: span must be null, or [start, end] inside the text")
    source, group = str(fields.get("source", "")), str(fields.get("group", place))
    return Row(text, label == 1, channel == "tool", span, source, group)


def hold_out(rows: list[Row], seed: int) -> tuple[list[Row], list[Row]]:
    """Split into rows to train on and about a tenth of each source's benign rows to calibrate on.

    Whole groups are held out: near copies of training rows would make false alarms look rarer than they are.
    """
    sizes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if not row.attack:
            sizes[row.source][row.group] += 1
    rng = random.Random(seed)
    chosen = set()
    for source, groups in sorted(sizes.items()):
        taken, total = 0, groups.total()
        for group in rng.sample(sorted(groups), len(groups)):
            if taken < _HELD_OUT_SHARE * total and taken + groups[group] <= _MOST_HELD_OUT * total:
                chosen.add((source, group))
                taken += groups[group]
    kept: list[Row] = []
    held: list[Row] = []
    for row in rows:
        (held if not row.attack and (row.source, row.group) in chosen else kept).append(row)
    return kept, held


def require_enough(rows: list[Row], held: list[Row]) -> None:
    """Raise now, not after the training, if a channel cannot be calibrated."""
    if not rows:
        raise DetectorError("no training rows: the data folder needs train*.jsonl or train*.jsonl.gz files")
    for channel, from_tool in CHANNELS.items():
        if not any(row.attack and row.from_tool == from_tool for row in rows):
            raise DetectorError(f"the training rows need attacks on the {channel} channel")
        if not any(row.from_tool == from_tool for row in held):
            raise DetectorError(
                f"too few groups of benign rows on the {channel} channel to hold one out for calibration"
            )
