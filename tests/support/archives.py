"""Fixtures: an archive with a few records of each sort."""

import pytest

from tests.support.deliveries import action, decider_with_policy, delivery, message
from wardstream.home import Home
from wardstream.ledger.log import follow
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog
from wardstream.topics.names import Topic

STRANGER = {"channel_type": "email_body", "source_id": "Bob <bob@example.com>"}


@pytest.fixture(scope="module")
def chdb(tmp_path_factory):
    with Archive(
        ClickHouseSettings(), Home(tmp_path_factory.mktemp("a home with 100% odd names"))
    ) as archive:
        yield archive


@pytest.fixture
async def records(tmp_path):
    async with SqliteLog(tmp_path / "log") as log:
        await open_chains([log])
        decider = await decider_with_policy(
            log, trust={"auto_promote_after": 1}, action_gating={"allowlist_learning": True}
        )
        for one in [
            message(event_id="promoted", **STRANGER),
            message("score=0.65", event_id="flagged", **STRANGER),
            action(event_id="stopped", arguments={"to": "x\ud800"}, **STRANGER),
            action("exec", event_id="held", session_id=""),
            delivery(
                Topic.CONTROL, "confirm", event_id="learned", decision="aa", session_id="", action_type="exec"
            ),
            message(event_id="odd", session_id="it's \\N \0 {x} %s \ud800", agent_id="other"),
            delivery(Topic.CONTROL, "session_clear", event_id="cleared", session_id="s"),
        ]:
            await decider.handle([one])
        return [record async for page in follow(log, None, 100) for record in page]


@pytest.fixture
def archive(chdb, records):
    chdb.command(f"TRUNCATE TABLE {chdb.table}")
    chdb.command(f"TRUNCATE TABLE {chdb.state_table}")
    chdb.insert(records)
    return chdb
