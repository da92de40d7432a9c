"""Every panel's, variable's and alert's time on a month of trail, with the product's own schema.

python -m benchmarks.dashboards [--rows 10000000] [--keep FOLDER] [--only TEXT]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.dashboard_rows import DAYS, END, add_tail, fill
from devtools.dashboards.queries import deployed_queries
from wardstream.home import Home
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings

TARGET_SECONDS = 1.0
RANGES = {"24 hours": 86400, f"{DAYS} days": DAYS * 86400}


def prepare(archive: Archive, rows: int) -> None:
    (found,) = archive.query("SELECT count() AS rows FROM wardstream.records")
    if not found["rows"]:
        print(f"Making {rows:,} rows.", flush=True)
        fill(archive, rows)
    elif found["rows"] != rows:
        sys.exit(f"The folder holds {found['rows']:,} rows, not {rows:,}: choose another or delete it.")
    while archive.query("SELECT 1 FROM system.merges"):
        time.sleep(1)
    # A live table always has unmerged parts, and those are what the `records` view pays for.
    archive.command(f"SYSTEM STOP MERGES {archive.table}")
    if archive.query(f"SELECT count() AS rows FROM {archive.table}") == [{"rows": rows}]:
        add_tail(archive, rows)


def timed(archive: Archive, sql: str, runs: int) -> tuple[float, float, int]:
    """The median wall and CPU seconds, and the rows returned. chDB's threads count as this process."""
    walls, cpus = [], []
    for _ in range(runs):
        wall, cpu = time.perf_counter(), time.process_time()
        # With this cache, a repeat would skip the granules that the first run found empty.
        rows = archive.query(f"{sql} SETTINGS use_query_condition_cache = 0")
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return statistics.median(walls), statistics.median(cpus), len(rows)


def measure(archive: Archive, only: str, runs: int) -> bool:
    (chosen,) = archive.query(
        "SELECT session_id AS session, source_id AS sender FROM wardstream.records "
        f"WHERE time > {END - 86400} AND notEmpty(marks) AND source_id != '' ORDER BY time, chain LIMIT 1"
    )
    (table,) = archive.query(
        "SELECT version() AS version, count() AS parts, sum(rows) AS stored FROM system.parts "
        "WHERE active AND table = 'stored_records'"
    )
    print(f"ClickHouse {table['version']}, {table['stored']:,} stored rows in {table['parts']} parts")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; median of {runs}, in seconds")
    print(" " * 58 + "".join(f"{name + ': wall':>17}   CPU  rows" for name in RANGES))
    walls: dict[str, list[float]] = {name: [] for name in RANGES}
    for query in deployed_queries():
        if only not in query.name:
            continue
        line = f"{query.name:58}"
        for name, seconds in RANGES.items():
            wall, cpu, rows = timed(archive, query.expanded(END - seconds, END, **chosen), runs)
            walls[name].append(wall)
            line += f"{wall:17.2f}{cpu:6.2f}{rows:6}"
        print(line, flush=True)
    for name, times in walls.items():
        within = sum(wall < TARGET_SECONDS for wall in times)
        print(
            f"{name}: {within} of {len(times)} under {TARGET_SECONDS:g} s; "
            f"median {statistics.median(times):.2f} s, slowest {max(times):.2f} s"
        )
    return all(max(times) < TARGET_SECONDS for times in walls.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument(
        "--keep", type=Path, help="keep the rows in this folder, or reuse those that it holds"
    )
    parser.add_argument("--only", default="", help="only the queries whose name has this text")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not any(options.only in query.name for query in deployed_queries()):
        parser.error("no query has that name")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch, "archive")).resolve()
        with Archive(ClickHouseSettings(dsn=f"chdb://{folder}"), Home(Path(scratch))) as archive:
            prepare(archive, options.rows)
            is_fast = measure(archive, options.only, options.runs)
    sys.exit(0 if is_fast else 1)


if __name__ == "__main__":
    main()
