"""The process that runs one query. It reads a `Job`, and writes lines of JSON: columns and rows, or an error."""

import json
import os
import re
import signal
import sys
import sysconfig
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import clickhouse_connect
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError

from wardstream.errors import Refusal
from wardstream.sinks.clickhouse.schema import TABLES
from wardstream.sinks.clickhouse.sql import landlock
from wardstream.sinks.clickhouse.sql.vetting import vetted
from wardstream.topics.encoding import Json

_USERS = """<clickhouse><profiles><default/></profiles><users><default><password/><profile>default</profile><grants>
<query>GRANT SELECT, SYSTEM MERGES ON {database}.*</query>
</grants></default></users></clickhouse>"""
_CONFIG = "<clickhouse><users_config>users.xml</users_config></clickhouse>"
# Not all of /proc, which has this process's environment.
_ENGINE_READS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/etc/localtime", "/dev/urandom"),
    *("/sys/devices/system", "/sys/fs/cgroup", "/proc/cpuinfo", "/proc/meminfo"),
    *("/proc/self/cgroup", "/proc/self/maps", "/proc/self/statm"),
    "/proc/self/auxv",  # Without it the engine looks behind the environment, which has moved, and may crash.
    "/etc/ld.so.cache",
)
_TOO_LONG, _TOO_MUCH_MEMORY, _TOO_MANY_ROWS = 159, 241, 396
_NOISE = re.compile(
    r"^.*?DB::Exception: |: In scope SELECT formatQuery.*|\. Expected one of.*| \(version .*", re.DOTALL
)


class Job(NamedTuple):
    query: str
    connection: Json
    """For an embedded archive, its `path` is that of a frozen copy."""
    database: str
    seconds: int
    memory: int
    rows: int
    size: int

    @property
    def too_long(self) -> Refusal:
        return Refusal("invalid_query", f"the query took over {self.seconds} s")


def confined_client(job: Job) -> Client:
    settings = {
        "max_execution_time": job.seconds,
        "timeout_overflow_mode": "throw",
        "max_memory_usage": job.memory,
        "max_bytes_ratio_before_external_group_by": 0,
        "max_bytes_ratio_before_external_sort": 0,
        "max_result_rows": job.rows,
        "max_result_bytes": job.size,
        "result_overflow_mode": "throw",
        "max_threads": 2,
        "date_time_output_format": "iso",
        "output_format_json_quote_64bit_integers": 0,
        "cancel_http_readonly_queries_on_client_close": 1,
        "readonly": 1,  # Last, since no setting can change after it.
    }
    if job.connection["interface"] != "chdb":
        return clickhouse_connect.get_client(**job.connection, database=job.database, settings=settings)
    os.chdir(job.connection["path"])
    Path("users.xml").write_text(_USERS.format(database=job.database))
    Path("config.xml").write_text(_CONFIG)
    _keep_to_copy()
    client = clickhouse_connect.get_client(
        **job.connection, database=job.database, chdb_options={"config-file": "config.xml"}
    )
    for table in TABLES:
        client.command(f"SYSTEM STOP MERGES {table}")
    for name, value in settings.items():
        client.set_client_setting(name, value)
    return client


def _keep_to_copy() -> None:
    """Before chDB is imported, which starts its threads. Python may still import what it needs."""
    found = filter(None, map(find_spec, ("chdb", "clickhouse_connect")))
    packages = [Path(spec.origin).parents[1] for spec in found if spec.origin]
    python = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib")] + packages
    os.environ["TMPDIR"] = str(Path.cwd())  # That import needs a folder to write in.
    landlock.keep_to(Path.cwd(), [*map(Path, _ENGINE_READS), *python])


def answer(job: Job) -> bytes:
    try:
        client = confined_client(job)
    except (ClickHouseError, OSError) as error:
        raise Refusal("unavailable", f"ClickHouse: {_cause(error)}") from None
    too_large = Refusal(
        "too_large", f"the answer is over {job.rows:,} rows or {job.size >> 20} MiB: add a LIMIT"
    )
    try:
        lines = client.raw_query(vetted(client, job.query, job.database), fmt="JSONCompactEachRowWithNames")
    except OperationalError as error:
        raise Refusal("unavailable", f"ClickHouse: {_cause(error)}") from None
    except ClickHouseError as error:
        too_hungry = Refusal("invalid_query", f"the query needs over {job.memory >> 20:,} MiB of memory")
        limits = {_TOO_LONG: job.too_long, _TOO_MUCH_MEMORY: too_hungry, _TOO_MANY_ROWS: too_large}
        raise limits.get(getattr(error, "code", 0), Refusal("invalid_query", _cause(error))) from None
    if len(lines) > job.size or lines.count(b"\n") > job.rows + 1:
        raise too_large
    return lines


def _cause(error: Exception) -> str:
    return " ".join(_NOISE.sub("", str(error)).split())[:500]


def main() -> None:
    job = Job(**json.load(sys.stdin))
    signal.alarm(2 * job.seconds + 60)  # In case whoever would end it has died.
    os.nice(10)
    with suppress(OSError):  # If the machine runs out of memory, Linux ends this and not the service.
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        output = answer(job)
    except Refusal as refusal:
        output = json.dumps({"error": refusal.as_json()}).encode() + b"\n"
    sys.stdout.buffer.write(output)
    sys.stdout.flush()
    os._exit(0)  # The copy is thrown away, so the engine need not close it.


if __name__ == "__main__":
    main()
