"""Decisions counted over time."""

from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.pages import conditions, iso_time
from wardstream.topics.encoding import Json


def decisions_over_time(archive: Archive, wanted: RecordFilter, step_seconds: int) -> list[Json]:
    """`{"start": …, "counts": {decision: count}}` for each step that has a decision, oldest first."""
    condition, parameters = conditions(archive, wanted)
    step_us = step_seconds * 1_000_000
    rows = archive.query(
        "SELECT intDiv(toUnixTimestamp64Micro(time), {step_us:Int64}) AS step, decision, count() AS made "
        f"FROM {archive.table} FINAL WHERE decision != '' AND {condition} GROUP BY step, decision ORDER BY step",
        parameters | {"step_us": step_us},
    )
    steps: dict[int, dict[str, int]] = {}
    for row in rows:
        steps.setdefault(row["step"], {})[row["decision"]] = row["made"]
    return [{"start": iso_time(step * step_us), "counts": counts} for step, counts in steps.items()]
