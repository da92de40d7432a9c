"""docs/sql.md has the real schema, and its queries give the right answers."""

import re

import pytest

from tests.support.deployments import ROOT
from tests.support.pages import code
from tests.support.stacks import Clock, Stack
from wardstream.home import Home
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.sinks.clickhouse.sql.vetting import vetted
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog
from wardstream.topics.names import Topic

PAGE = ROOT / "docs" / "sql.md"
TOOLS = {"mail": {"action_type": "send_email", "destinations": ["to"]}}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive(ClickHouseSettings(), Home(tmp_path_factory.mktemp("home"))) as archive:
        yield archive


def test_every_table_and_column_is_listed(archive):
    table = PAGE.read_text().partition("| Name | One row for each | Columns |")[2].partition("\n\n")[0]
    listed = {
        name: re.findall(r"`(\w+)`", cell) for name, cell in re.findall(r"(?m)^\| `(\w+)` .*\|(.*)\|$", table)
    }
    assert listed["stored_records"] == ["records"]
    assert listed | {"stored_records": listed["records"]} == {
        name: [row["name"] for row in archive.query(f"DESCRIBE wardstream.{name}")]
        for name in (row["name"] for row in archive.query("SHOW TABLES FROM wardstream"))
    }


async def test_the_queries_answer_what_their_headings_ask(archive, tmp_path, monkeypatch):
    clock = Clock(monkeypatch)
    async with SqliteLog(tmp_path / "log") as log:
        await open_chains([log])
        async with Stack.open(log, archive, tmp_path, tools=TOOLS, trust={"auto_promote_after": 1}) as stack:
            for sender, texts in {
                "ann": ["hello"],
                "eve": ["hello", *["score=0.99"] * 2],
                "mal": ["score=0.6"],
            }.items():
                for text in texts:
                    await stack.classify(text, sender, "email_body", source_id=sender)
            await stack.ask(Topic.CONTROL, "session_clear", session_id="mal")
            await stack.ask(Topic.CONTROL, "contact_block", source_id="eve")
            await stack.gate("read", tool="look")
            for to, seconds, decision in [
                ("a@example.com", 40, "trust_receiver"),
                ("b@example.com", 100, "deny"),
            ]:
                held = await stack.gate(tool="mail", arguments={"to": to})
                clock.skip(seconds)
                await stack.ask(
                    Topic.CONTROL,
                    "confirm",
                    decision=decision,
                    session_id="s",
                    approval_id=held["approval_id"],
                )
            await stack.gate(tool="mail", arguments={"to": "pending@example.com"})
            await stack.tick()

    with archive._connection() as client:
        client.database = archive.database
        attackers, promotions, latency, marked, edits, receivers = (
            client.query(vetted(client, query, archive.database)).result_rows for query in code(PAGE, "sql")
        )
    assert [row[:2] for row in attackers] == [("eve", 2), ("mal", 1)]
    assert [(row[0], row[3]) for row in promotions] == [("eve", "blocked"), ("ann", "promoted")]
    assert [(*row[:2], row[2] // 20) for row in latency] == [("allow", 1, 2), ("deny", 1, 5)]
    assert [row[0] for row in marked] == ["eve"]
    assert [row[:4] for row in edits] == [("eve", "default", "new", "blocked")]
    assert [row[:2] for row in receivers] == [("a@example.com", "send_email")]
