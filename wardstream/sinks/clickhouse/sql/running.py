"""Running a query in a process of its own, since some queries heed no time limit, and a few crash the engine."""

import asyncio
import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from wardstream.errors import Refusal, raise_if_refused
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.rows import column_text
from wardstream.sinks.clickhouse.sql.process import Job
from wardstream.topics import limits

START_SECONDS = 15
"""For the process to load the engine, on top of the query's own time."""

_PROGRAM = (sys.executable, "-P", "-m", "wardstream.sinks.clickhouse.sql.process")


class Result(NamedTuple):
    columns: list[str]
    lines: list[bytes]
    """A JSON array for each row."""

    def rows(self) -> Iterator[list[object]]:
        return (json.loads(line.decode(errors="replace")) for line in self.lines)


class Queries:
    """They take turns on a thread of their own, so that those which wait hold up nothing else."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._thread = ThreadPoolExecutor(1, "sql")
        self._unanswered = 0

    async def run(self, query: str) -> Result:
        if self._unanswered > limits.SQL_WAITING:
            raise Refusal("overloaded", f"{limits.SQL_WAITING} queries are waiting already")
        self._unanswered += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(run_query, self._archive, query))
        finally:
            self._unanswered -= 1

    async def wait_for_running(self) -> None:
        """A query's copy of the archive holds whatever has been erased since it began."""
        await asyncio.wrap_future(self._thread.submit(bool))


def run_query(archive: Archive, query: str) -> Result:
    """One at a time on an archive."""
    with archive.for_another_process() as connection:
        job = Job(
            column_text(query),
            connection,
            archive.database,
            limits.SQL_SECONDS,
            limits.SQL_MEMORY,
            limits.SQL_ROWS,
            limits.SQL_SIZE,
        )
        head, *lines = _output_of(job).splitlines()
    columns = json.loads(head.decode(errors="replace"))
    if isinstance(columns, dict):
        raise_if_refused(columns)
    return Result(columns, lines)


def _output_of(job: Job) -> bytes:
    given = json.dumps(job._asdict()).encode()
    try:
        ran = subprocess.run(
            _PROGRAM, input=given, capture_output=True, timeout=job.seconds + START_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise job.too_long from None
    if ran.returncode or not ran.stdout:
        raise Refusal(
            "invalid_query", f"the query's process ended with status {ran.returncode} and no answer"
        )
    return ran.stdout
