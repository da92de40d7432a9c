"""Fixtures: a real decision log of each kind, and an empty archive."""

import tempfile
from functools import partial

import pytest

from tests.support.deployments import kafka_section
from tests.support.stacks import Clock
from wardstream.client import KafkaSettings
from wardstream.home import Home
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams import spool
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import KafkaLog


@pytest.fixture(params=["sqlite", "kafka"])
def settings(request):
    if request.param == "sqlite":
        return None
    return KafkaSettings.model_validate(kafka_section(request.getfixturevalue("broker"), partitions=1))


@pytest.fixture
async def log(settings, tmp_path):
    """A real decision log of each kind, holding its genesis."""
    if settings is None:
        async with SqliteLog(tmp_path / "log.sqlite") as opened:
            await open_chains([opened])
            yield opened
    else:
        await create_topics(settings, {}, None)
        async with Cluster.open(settings) as cluster:
            yield KafkaLog(cluster, 0)


@pytest.fixture
def archive(tmp_path):
    with Archive(ClickHouseSettings(), Home(tmp_path)) as opened:
        yield opened


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def spools(tmp_path, monkeypatch):
    """A folder in which even the smallest snapshot has a file, and with a name."""
    (folder := tmp_path / "spools").mkdir()
    monkeypatch.setattr(spool, "KEPT_IN_MEMORY", 0)
    monkeypatch.setattr(spool, "TemporaryFile", partial(tempfile.NamedTemporaryFile, dir=folder))
    return folder
