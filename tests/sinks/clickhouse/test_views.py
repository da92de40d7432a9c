"""The views say what the tables that decide say, whatever has happened."""

import json
import os
import random
from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from itertools import groupby

import pytest

from tests.support.core import document_of
from tests.support.listings import list_rows
from tests.support.stacks import Clock, Stack
from tests.support.stored import FIXTURES, restore
from wardstream.errors import Refusal
from wardstream.sinks.clickhouse import erasing
from wardstream.sinks.clickhouse.pages import iso_time
from wardstream.sinks.clickhouse.rows import column_text
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.publishing import publish_policy
from wardstream.topics.names import Topic
from wardstream.trail import reader

PEOPLE = ["ann@example.com", "bob@example.com", "o'\\ \"x\ud800", "zoë😀@example.org"]
AGENTS, SESSIONS = ["one", "two"], ["a", "b", "", "c\ud800"]
EXEMPT = "score=0.75"
TEXTS = ["hello"] * 6 + ["score=0.6", EXEMPT, "score=0.99"]
TOOLS = {"mail": {"action_type": "send_email", "destinations": ["to"]}}
HOUR = 3600


class Life:
    """Steps of every kind that can change a contact, a mark or a receiver."""

    def __init__(self, stack, clock, seed):
        self.stack, self.clock, self.random = stack, clock, random.Random(seed)
        self.pick = self.random.choice
        self.statuses = {}

    async def step(self, chosen=None):
        weights = {self.message: 14, self.edit: 2, self.publish: 2, self.clear: 2, self.trust: 2}
        weights |= {self.revoke: 1, self.unscanned: 1, self.erase: 1}
        (step,) = self.random.choices([*weights], [*weights.values()])
        with suppress(Refusal):
            await (chosen or step)(agent_id=self.pick(AGENTS))
        now = {
            (row["agent_id"], column_text(row["source_id"])): row["status"]
            for row in await list_rows(self.stack.pipeline, "contacts", None)
        }
        self.statuses = {key: changes([*self.statuses.get(key, ()), status]) for key, status in now.items()}

    async def message(self, **agent):
        channel = self.pick(["trusted_group", "trusted_group", "email_body", "owner_dm", "tool_result"])
        await self.stack.classify(
            self.pick(TEXTS), self.pick(SESSIONS), channel, source_id=self.pick(PEOPLE), **agent
        )

    async def edit(self, **agent):
        kind = self.pick(["contact_block", "contact_trust", "contact_reset", "contact_reset"])
        await self.stack.ask(Topic.CONTROL, kind, source_id=self.pick(PEOPLE), **agent)

    async def publish(self, **_):
        trust = {
            "auto_promote_after": self.pick([1, 1, 2, 3]),
            "demote_on_block": self.pick([True, True, False]),
            "owners": self.random.sample(PEOPLE[:2], self.pick([0, 1])),
            "contacts": {self.pick(PEOPLE[:2] + PEOPLE[3:]): self.pick(["trusted", "blocked"])}
            if self.pick([0, 1])
            else {},
        }
        document = document_of(
            trust=trust,
            tools=TOOLS,
            enforcement=self.pick(["enforce", "enforce", "shadow"]),
            audit={"retention_days": 1},
            classifier={"exempt": [{"id": "known", "sha256": sha256(EXEMPT.encode()).hexdigest()}]},
        )
        await publish_policy(self.stack.pipeline, document, None, None)

    async def clear(self, **agent):
        await self.stack.ask(Topic.CONTROL, "session_clear", session_id=self.pick(SESSIONS), **agent)

    async def unscanned(self, **agent):
        await self.stack.ask(Topic.ACTIONS, "unscanned", session_id=self.pick(SESSIONS), **agent)

    async def trust(self, **agent):
        session, to = (
            self.pick(["mail-1", "mail-2"]),
            [self.pick(PEOPLE[:2]), f"{self.pick('xyz')}@example.net"],
        )
        await self.stack.gate("read", session, tool="look", **agent)
        held = await self.stack.gate(session_id=session, tool="mail", arguments={"to": to}, **agent)
        if held["approval_id"]:
            answer = {"decision": "trust_receiver", "session_id": session, "approval_id": held["approval_id"]}
            await self.stack.ask(Topic.CONTROL, "confirm", **answer, **agent)

    async def revoke(self, agent_id):
        if rows := await list_rows(self.stack.pipeline, "receivers", agent_id):
            which = min(rows, key=lambda row: row["address"])["receiver_id"]
            await self.stack.ask(Topic.CONTROL, "receiver_revoke", receiver_id=which, agent_id=agent_id)

    async def erase(self, agent_id):
        if self.pick([0, 1]):
            await self.stack.erase(self.pick(PEOPLE), agent=self.pick([None, agent_id]))
        else:
            await self.stack.erase_session(self.pick([*SESSIONS, "mail-1"]))

    async def age(self, **_):
        """By the hour, since the service doubts a clock that leaps."""
        for _ in range(13):
            self.clock.skip(HOUR)
            await self.stack.ask(Topic.CONTROL, "checkpoint")


def changes(statuses):
    return [status for status, _ in groupby(statuses)]


ONLY_LISTED = ("lowest_standing", "used_tool", "elevated_again_by", "mismatch_again_by")


def as_listed(value, name):
    return iso_time(value) if value and name in ("first_seen", "last_seen", "created") else value


async def assert_views_equal_the_tables(pipeline, archive):
    for name in ("contacts", "sessions", "receivers"):
        listed = await list_rows(pipeline, name, None)
        viewed = archive.query(f"SELECT * FROM wardstream.{name}")
        columns = [one for one in (listed or [{}])[0] if one not in ONLY_LISTED]
        assert sorted([column_text(as_listed(row[one], one)) for one in columns] for row in viewed) == sorted(
            [column_text(row[one]) for one in columns] for row in listed
        ), name


def history(archive, view, key, value):
    found = defaultdict(list)
    for row in archive.query(
        f"SELECT ({key}) AS key, ({value}) AS value FROM wardstream.{view} ORDER BY seq"
    ):
        found[row["key"]].append(row["value"])
    return found


async def assert_histories_lead_there(life, archive):
    statuses = history(archive, "contact_history", "agent_id, source_id", "status")
    assert {key: changes(steps) for key, steps in statuses.items()} == life.statuses

    marks = history(archive, "mark_history", "agent_id, session_id", "elevated, mismatch")
    marked = archive.query("SELECT * FROM wardstream.sessions WHERE elevated OR mismatch")
    assert {key: steps[-1] for key, steps in marks.items() if any(steps[-1])} == {
        (row["agent_id"], row["session_id"]): (row["elevated"], row["mismatch"]) for row in marked
    }
    assert all(steps == changes(steps) for steps in marks.values())

    trust = history(archive, "receiver_history", "receiver_id", "change, address")
    now = {row["receiver_id"]: row["address"] for row in archive.query("SELECT * FROM wardstream.receivers")}
    for receiver_id, ((change, address), *later) in trust.items():
        if receiver_id in now:
            assert (change, later) == ("trusted", [])
            assert address in ("", now[receiver_id])
    if not archive.query("SELECT 1 FROM wardstream.records WHERE erased AND has(effects, 'receiver_trust')"):
        assert {one for one, steps in trust.items() if steps[-1][0] == "trusted"} == now.keys()


@pytest.fixture
def empty(chdb, monkeypatch):
    for module in (erasing, reader):  # The seconds until old files go are no part of this.
        monkeypatch.setattr(module, "wait_for_old_parts", lambda _: None)
    for table in (chdb.table, chdb.state_table):
        chdb.command(f"TRUNCATE TABLE {table}")
    return chdb


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SEEDS", "1"))))
async def test_the_views_equal_the_tables_and_their_history_leads_there(empty, tmp_path, monkeypatch, seed):
    clock = Clock(monkeypatch)
    async with SqliteLog(tmp_path / "log") as log:
        await open_chains([log])
        async with Stack.open(log, empty, tmp_path) as stack:
            life = Life(stack, clock, seed)
            await life.publish()
            for _ in range(5):
                for number in range(24):
                    await life.step(life.age if number == 12 else None)
                await stack.tick()
                await assert_views_equal_the_tables(stack.pipeline, empty)
                await assert_histories_lead_there(life, empty)
            assert "verified" in await stack.verify()
    erasures = empty.query("SELECT DISTINCT reasons[1] AS why FROM wardstream.records WHERE kind = 'erasure'")
    assert seed or {row["why"] for row in erasures} == {"request", "retention"}


async def test_the_copy_of_the_state_is_erased_and_verified(empty, tmp_path):
    async with SqliteLog(tmp_path / "log") as log:
        await open_chains([log])
        async with Stack.open(log, empty, tmp_path) as stack:
            for name in ("zq7leaver", "stayer"):
                await stack.classify(channel_type="webhook", source_id=name, session_id=name[0])
                await stack.tick()
                await stack.ask(Topic.CONTROL, "contact_block", source_id=name)
            assert (await stack.erase("zq7leaver"))["unblocked"]
            assert "verified" in await stack.verify()
            doctored = "state = replace(state, 'blocked', 'trusted') WHERE kind = 'contact'"
            empty.command(f"ALTER TABLE {empty.state_table} UPDATE {doctored} SETTINGS mutations_sync = 1")
            assert "stored_state has a contact that differs" in (await stack.verify())["broken"]["message"]
    for table in (empty.table, empty.state_table):
        stored = repr(empty.query(f"SELECT * FROM {table}"))
        assert ("zq7leaver" in stored, "stayer" in stored) == (False, True)


def test_an_earlier_releases_archive_gets_the_views(fresh, tmp_path):
    restored = restore(FIXTURES / "format-1", fresh, tmp_path)
    restored.serve()
    listed = restored.http("GET", "/v1/contacts").json()["contacts"]
    marked = restored.http("GET", "/v1/sessions?marked=true").json()["sessions"]
    query = """
        SELECT source_id, status FROM contacts
        UNION ALL SELECT source_id, argMax(status, seq) FROM contact_history GROUP BY source_id
        UNION ALL SELECT session_id, elevated_by FROM sessions WHERE elevated
    """
    _, *rows, _ = map(json.loads, restored.http("POST", "/v1/sql", {"query": query}).text.splitlines())
    assert listed
    assert marked
    assert sorted(line["row"] for line in rows) == sorted(
        [[one["source_id"], one["status"]] for one in listed] * 2
        + [[one["session_id"], one["elevated_by"]] for one in marked]
    )
