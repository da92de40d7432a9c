import asyncio

import pytest

from devtools.dashboards.queries import deployed_queries
from tests.dashboards.story import END, START, damaged_trail, trail
from wardstream.home import Home
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return asyncio.run(trail(tmp_path_factory.mktemp("trail")))


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    return asyncio.run(damaged_trail(tmp_path_factory.mktemp("damaged")))


@pytest.fixture(scope="module")
def run(tmp_path_factory, records, damaged):
    """Runs a deployed query by its name, over an archive that holds every record twice."""
    queries = {query.name: query for query in deployed_queries()}
    with Archive(ClickHouseSettings(), Home(tmp_path_factory.mktemp("archive"))) as archive:
        archive.command(f"SYSTEM STOP MERGES {archive.table}")
        for _ in range(2):
            archive.insert(records + damaged)
        assert archive.query(f"SELECT count() AS n FROM {archive.table}") == [
            {"n": 2 * len(records + damaged)}
        ]

        def run(name, start=0, end=END, **variables):
            sql = queries[name].expanded(START + start, START + end, **variables)
            return archive.query(f"{sql} SETTINGS readonly = 1")

        yield run
