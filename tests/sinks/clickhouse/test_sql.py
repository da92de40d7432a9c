"""An auditor's query reads the archive and nothing else, and cannot take the service with it."""

import asyncio
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.deployments import ROOT
from wardstream.errors import Refusal, WardstreamError
from wardstream.sinks.clickhouse.sql import landlock, running
from wardstream.sinks.clickhouse.sql.running import Queries, run_query
from wardstream.sinks.clickhouse.sql.vetting import vetted
from wardstream.topics import limits
from wardstream.trail.access import RecordedLooks, Viewer
from wardstream.trail.reader import Trail


def vet(archive, query):
    """Only parsed, by an engine that has every right."""
    with archive._connection() as client:
        return vetted(client, query, archive.database)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("INSERT INTO stored_records (kind) VALUES ('x')", "only a SELECT"),
        ("DROP VIEW records", "only a SELECT"),
        ("SET readonly = 0", "only a SELECT"),
        ("SELECT 1 INTO OUTFILE 'x'", "only a SELECT"),
        ("SELECT 1 FORMAT Template", "only a SELECT"),
        ("SELECT 1; SELECT 2", "Multi-statements"),
        ("SELECT 1) UNION ALL SELECT * FROM (SELECT 2", "Syntax error"),
        ("SELECT 1 SETTINGS max_execution_time = 0", "SETTINGS"),
        ("SELECT * FROM (SELECT 1 SETTINGS max_threads = 9)", "SETTINGS"),
        ("SELECT * FROM file('x')", "file is a table function"),
        ("SELECT * FROM records JOIN /* */ `numbers`(3) AS n ON 1", "numbers is a table function"),
        ("SELECT * FROM Python(x)", "Python is a table function"),
        ("SELECT 1 IN merge('system', 'one')", "merge is a table function"),
        ("EXPLAIN SELECT 1", "table function"),
        ("SELECT file('x') AS `a\n b`", "file is"),
        ("SELECT arrayMap(file, ['x'])", "file is"),
        ("SELECT 1 IN format(CSV, 'a String', '1')", "format is a table function"),
        ("SELECT count() OVER (ROWS length(\"fi\\x6ce\"('x')) PRECEDING)", "file is"),
        ("SELECT * APPLY `x); SELECT (1` FROM records", "Syntax error|APPLY"),
        ("SELECT * APPLY file FROM records", "APPLY"),
        ("SELECT dictGet('d', 'a', 1)", "dictget is"),
        (
            "WITH s AS (SELECT * FROM `system`.settings AS `x (alias y)`) SELECT * FROM s",
            "system.settings is not",
        ),
        ("SELECT structureToProtobufSchema('a UInt8 DEFAULT toUInt8(file(''x''))')", "protobufschema is"),
        ("SELECT structureToCapnProtoSchema('a String DEFAULT getSetting(''x'')')", "protoschema is"),
        ("SELECT arrayReduce('quantile(toFloat64(file(''x'')))', [1])", "arrayreduce is"),
        ("SELECT arrayReduceInRanges('sum', [(1, 1)], [1])", "arrayreduceinranges is"),
        ("SELECT initializeAggregation('sumState', 1)", "initializeaggregation is"),
        ("SELECT count() OVER (ROWS (SELECT 1 FROM system.one) PRECEDING)", "system.one is not"),
        ("SELECT 0 IN system.one", "system.one is not"),
        ("SELECT * FROM other.secrets", "other.secrets is not"),
    ],
)
def test_what_is_no_plain_select_is_refused(chdb, query, cause):
    with pytest.raises(WardstreamError, match=cause):
        vet(chdb, query)


def test_words_that_only_look_like_it_pass(chdb):
    query = """WITH a AS (SELECT 'FROM file(1); x' AS url FROM wardstream.records AS r WHERE r.seq IN (1))
        SELECT url FROM a; -- SETTINGS"""
    assert vet(chdb, query).endswith("FROM a")


# With no vetting. chDB reads its configuration once in a process.
UNVETTED = """
import json, sys
from wardstream.sinks.clickhouse.sql.process import Job, confined_client
connection, queries = json.load(sys.stdin)
client = confined_client(Job("", connection, "wardstream", 1, 100 << 20, 1000, 1 << 20))
for query in queries:
    try:
        print(client.raw_query(query).decode().strip())
    except Exception as error:
        print(error.name)
"""


def test_clickhouse_itself_confines_the_query(archive, tmp_path):
    (secret := tmp_path / "secret").write_text("1")
    with socket.create_server(("127.0.0.1", 0)) as own, archive.for_another_process() as connection:
        answers = {
            "SELECT count() FROM records WHERE kind = 'classify'": {"3"},
            f"SELECT * FROM file('{secret}', CSV, 'a String')": {"ACCESS_DENIED", "READONLY"},
            f"SELECT * FROM url('http://127.0.0.1:{own.getsockname()[1]}', CSV, 'a String')": {
                "ACCESS_DENIED",
                "READONLY",
            },
            "TRUNCATE TABLE stored_records": {"ACCESS_DENIED", "READONLY"},
            "SELECT 1 SETTINGS max_memory_usage = 0": {"READONLY"},
            "SELECT sum(number) FROM numbers(1e15)": {"TIMEOUT_EXCEEDED"},
            "SELECT length(groupArray(number)) FROM numbers(1e9)": {"MEMORY_LIMIT_EXCEEDED"},
            "SELECT * FROM numbers(1001)": {"TOO_MANY_ROWS_OR_BYTES"},
        }
        if landlock.version_here():
            refused = {"CANNOT_OPEN_FILE"}
            answers |= {
                f"SELECT file('{secret}')": refused,
                f"SELECT file(materialize('{secret}')) FROM numbers_mt(2)": refused,
                "SELECT file('/proc/self/environ')": refused,
                "SELECT notEmpty(file('/proc/self/auxv'))": {"1"},
                f"SELECT 1 INTO OUTFILE '{tmp_path}/written'": refused,
            }
        given = json.dumps([connection, [*answers]])
        ran = subprocess.run(
            [sys.executable, "-c", UNVETTED],
            input=given,
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=True,
        )
    for (query, expected), answer in zip(answers.items(), ran.stdout.splitlines(), strict=True):
        assert answer in expected, query
    assert not Path(connection["path"]).exists()


@pytest.mark.parametrize(
    ("program", "cause"),
    [("import os; os.kill(os.getpid(), 9)", "status -9"), ("import signal; signal.pause()", "took over 1 s")],
)
def test_a_process_that_dies_or_hangs_costs_only_its_query(archive, monkeypatch, program, cause):
    monkeypatch.setattr(running, "_PROGRAM", (sys.executable, "-c", program))
    monkeypatch.setattr(running, "START_SECONDS", 0 if "pause" in program else 60)
    monkeypatch.setattr(limits, "SQL_SECONDS", 1)
    with pytest.raises(Refusal, match=cause):
        run_query(archive, "SELECT 1")
    assert archive.query("SELECT count() AS n FROM wardstream.records WHERE kind = 'classify'") == [{"n": 3}]


async def test_only_a_few_queries_wait_and_an_erasure_waits_for_them(chdb, monkeypatch):
    may_end = threading.Event()
    monkeypatch.setattr(running, "run_query", lambda *_: may_end.wait(60))
    queries = Queries(chdb)
    waiting = [asyncio.create_task(queries.run("")) for _ in range(limits.SQL_WAITING + 1)]
    erasure = asyncio.create_task(queries.wait_for_running())
    await asyncio.sleep(0)
    with pytest.raises(Refusal, match="overloaded"):
        await queries.run("")
    assert not erasure.done()
    may_end.set()
    await erasure
    assert all(await asyncio.gather(*waiting))


@pytest.mark.parametrize("query", ["SELECT event_id FROM records", "SELECT toInt8(event_id) FROM records"])
async def test_neither_a_row_nor_an_error_that_quotes_one_comes_unrecorded(archive, query):
    async def fail(*_):
        raise Refusal("unavailable", "the log is down")

    pages = Trail([], archive, runs_sink=False, trim_every=1).sql(query, Viewer("", fail, RecordedLooks()))
    with pytest.raises(Refusal, match="the log is down"):
        await anext(pages)
