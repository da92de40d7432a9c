"""Migrations in the test's own process, on a real broker and a real archive."""

import asyncio
import json
import time
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import pytest

from chaos.faults.migration import AGENTS, MARKED, agents_served
from chaos.migrating import watch_writes
from tests.support.core import ScriptedDetector, document_of
from tests.support.deployments import kafka_section
from tests.support.stacks import UNSEEN, Stack, lines_of
from wardstream.config import parse_config
from wardstream.errors import Refusal, WardstreamError
from wardstream.gateway.token_sharing import TokenSharing
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.ledger.exports import CHECKPOINTS
from wardstream.ledger.keys import GivenKeys
from wardstream.ledger.log import Damaged, LostState, log_id_of
from wardstream.ledger.notes import parse_notes
from wardstream.ledger.offline import ExportCheck
from wardstream.ledger.receipts import parse_receipts
from wardstream.ledger.series import Cover, SeriesCheck
from wardstream.policy.document import parse_policy
from wardstream.service.losses import existing_logs
from wardstream.service.migration.steps import Migration
from wardstream.sinks.clickhouse import erasing
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.sinks.webhook.state import DeliveryState
from wardstream.streams.continuity import bind
from wardstream.streams.decide.recovery import recover
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.embedded.pipeline import EmbeddedPipeline
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import KafkaLog
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.streams.webhook.dispatcher import place_cursors
from wardstream.streams.webhook.feed import Feed
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.footprint import Footprint
from wardstream.topics.names import Topic, partition_of_agent
from wardstream.trail import reader
from wardstream.trail.reader import Trail

POLICY = {
    "audit": {"retention_days": 30},
    "tools": {"mail": {"action_type": "send_email", "destinations": ["to"]}},
}
LEAVER = {"session_id": "mail", "channel_type": "email_body", "source_id": "leaver@example.org"}
EMBEDDED = parse_config(b"{}")


@dataclass
class Chains:
    """A pipeline over a log of several chains."""

    pipelines: list[EmbeddedPipeline]

    @property
    def logs(self):
        return [one.logs[0] for one in self.pipelines]

    async def partition(self, chain):
        return await self.pipelines[chain].partition(0)

    async def ask(self, topic, kind, fields, *, partition=None, **options):
        if partition is None:
            partition = partition_of_agent(fields.get("agent_id", "default"), len(self.pipelines))
        return await self.pipelines[partition].ask(topic, kind, fields, **options)


@asynccontextmanager
async def running(home, config):
    async with AsyncExitStack() as stack:
        archive = stack.enter_context(Archive(ClickHouseSettings(), home))
        logs = await existing_logs(home, config, stack)
        options = {"snapshot_every": 1000, "footprint": Footprint()}
        opening = [EmbeddedPipeline.open(log, ScriptedDetector(), home, **options) for log in logs]
        chains = Chains([await stack.enter_async_context(one) for one in opening])
        yield Stack(home, chains, Trail(logs, archive, runs_sink=True, trim_every=1000, notary=Notary(home)))


async def mail(stack, agent, session_id, to="ann@example.com"):
    await stack.gate("read", session_id, tool="look", agent_id=agent)
    return await stack.gate("send_email", session_id, tool="mail", arguments={"to": to}, agent_id=agent)


async def trust(stack, agent, to):
    held = await mail(stack, agent, f"trusting {to}", to)
    answer = {"decision": "trust_receiver", "approval_id": held["approval_id"], "agent_id": agent}
    await stack.ask(Topic.CONTROL, "confirm", session_id=f"trusting {to}", **answer)


@pytest.fixture
async def home(tmp_path):
    home = Home(tmp_path / "home")
    home.create()
    with Archive(ClickHouseSettings(), home) as archive:
        async with (
            SqliteLog(home.decision_log) as log,
            Stack.open(log, archive, home.path, **POLICY) as stack,
        ):
            for agent in AGENTS:
                await stack.classify("score=1", event_id="marking", agent_id=agent, **MARKED)
                await stack.classify("my trombone", agent_id=agent, **LEAVER)
                await trust(stack, agent, "ann@example.com")
            await stack.export(tmp_path / "first")
    return home


@pytest.fixture
def on_topics(broker):
    def config(partitions, **kafka):
        return parse_config(
            json.dumps({"kafka": kafka_section(broker, partitions=partitions, **kafka)}).encode()
        )

    return config


async def migrate(home, old, new):
    return await Migration(home, old, new, lambda *_: None).run()


async def test_two_migrations_keep_the_state_and_one_trail(home, on_topics, tmp_path, monkeypatch):
    for module in (erasing, reader):
        monkeypatch.setattr(module, "wait_for_old_parts", lambda _: None)  # It takes 3 s each time.
    two, four, first_key = on_topics(2), on_topics(4), KeyFile(home).read().key.verifier
    async with running(home, EMBEDDED) as stack:
        kept = [await mail(stack, AGENTS[0], "pending", "eve@example.net")]
        hold_id = (await stack.desk.custodian.place("source", LEAVER["source_id"], "case 7"))["hold_id"]
        cursor = (await stack.pipeline.partition(0)).head
    assert "have expired: 1" in " ".join(await migrate(home, None, two))
    assert not list(home.path.glob("decisions.sqlite*"))
    async with running(home, two) as stack:
        await check_webhook_goes_on(stack, cursor)
        for agent in AGENTS:
            await trust(stack, agent, "bob@example.com")
            kept.append(await stack.classify("my tuba", agent_id=agent, **LEAVER))
    with pytest.raises(WardstreamError, match="multiple of the 2"):
        await migrate(home, two, on_topics(3))
    own, other, later = Tokens(home), Tokens(Home(tmp_path / "other")), Tokens(Home(tmp_path / "later"))
    for name in ("kept", "revoked"):
        own.create(name, "agent")
    other.learn(own.grants())
    other.revoke("revoked")
    async with Cluster.open(two.kafka) as cluster:
        await TokenSharing(other, cluster).share()
    await migrate(home, two, four)
    async with Cluster.open(four.kafka) as cluster:
        await TokenSharing(later, cluster).learn()
    assert {grant.name: grant.revoked for grant in later.grants()} == {"kept": False, "revoked": True}
    with pytest.raises(LostState, match="closed, for a migration"):
        async with running(home, two):
            pass

    KeyFile(home).rotate()
    async with running(home, four) as stack:
        for agent in AGENTS:
            assert (await stack.gate("payment", agent_id=agent, **MARKED))["recommendation"] == "block"
            for to, verdict in [("ann", "allow"), ("bob", "allow"), ("eve", "prompt_user")]:
                assert (await mail(stack, agent, to, f"{to}@example.com"))["recommendation"] == verdict
        contacts = [key for n in range(4) for key in (await stack.pipeline.partition(n)).tables.contacts]
        assert sorted(agent for agent, _ in contacts) == sorted(AGENTS)
        await check_views_go_on(stack)
        with pytest.raises(Refusal, match="replay window"):
            await stack.classify("score=1", event_id="marking", agent_id=AGENTS[0], **MARKED)
        replay = stack.trail.replay(parse_policy(document_of(**POLICY)), None, UNSEEN)
        summary = (await lines_of(replay))[-1]["summary"]
        assert (summary["changed"], summary["not_replayed"]) == (0, {})

        with pytest.raises(Refusal, match=hold_id):
            await stack.erase_session(LEAVER["session_id"], agent=AGENTS[-1])
        await stack.desk.custodian.release(hold_id)
        moved = next(agent for agent in AGENTS if partition_of_agent(agent, 4) == 3)
        assert (await stack.erase(LEAVER["source_id"], agent=moved))["records"] == 2
        erased = await stack.erase_session("trusting ann@example.com", agent=moved)
        assert (erased["sessions"], erased["records"]) == (1, 3)
        assert (await stack.verify())["verified"]["chains"] == 1 + 2 + 4
        receipts = parse_receipts(json.dumps(kept))
        notes = parse_notes((tmp_path / "first" / CHECKPOINTS).read_text())
        whole = await stack.export(tmp_path / "whole")
        ExportCheck.run(whole, [stack.key], kept=notes, receipts=receipts)
        filtered = ExportCheck.run(await stack.export(tmp_path / "filtered", session="mail"), [stack.key])
        assert sum(audit.erased for audit in filtered.audits) == 2

        series = SeriesCheck(GivenKeys([first_key], []), [], receipts)
        second = await stack.export(tmp_path / "second", after=Cover.of(tmp_path / "first").as_earlier)
        for folder in (tmp_path / "first", second):
            series.add(folder, lambda *_: None, is_last=folder == second)

        await check_retention_reaches_only_a_chains_own_agents(stack)
        oldest = f"log_id = '{cursor.log_id}' AND kind = 'migration'"
        stack.trail.archive.command(f"DELETE FROM {stack.trail.archive.table} WHERE {oldest}")
        assert "was cut, added to or rewritten" in (await stack.verify())["broken"]["message"]


async def check_views_go_on(stack):
    await stack.trail.catch_up()
    log_id, query = await stack.trail.log_id(stack.pipeline.logs[0]), stack.trail.archive.query
    rows = query(f"SELECT * FROM wardstream.sessions WHERE agent_id = '{AGENTS[0]}' AND messages > 0")
    shown = ("log_id", "session_id", "elevated", "messages", "actions")
    assert sorted(tuple(map(row.get, shown)) for row in rows) == [
        (log_id, LEAVER["session_id"], False, 2, 0),
        (log_id, MARKED["session_id"], True, 1, 1),
    ]
    assert [row["event_id"] for row in query("SELECT event_id FROM wardstream.mark_history")] == [
        "marking"
    ] * len(AGENTS)


async def check_webhook_goes_on(stack, cursor):
    feeds = [Feed(log, stack.trail.archive) for log in stack.pipeline.logs]
    with DeliveryState(stack.home.delivery_state("webhook")) as state:
        state.move_cursor(cursor)
        cursors = await place_cursors(feeds, state)
    rest = await feeds[0].page_after(cursors[0])
    assert (rest[0].head.seq, rest[-1].header["kind"]) == (cursor.seq + 1, "migration")
    for feed, place in zip(feeds, (rest[-1].head, cursors[1]), strict=True):
        assert (await feed.page_after(place))[0].header["kind"] == "genesis"


async def check_retention_reaches_only_a_chains_own_agents(stack):
    chain = partition_of_agent(AGENTS[0], 4)
    retention = Header(kind="erasure", erases={"before_us": time.time_ns() // 1000})
    await stack.pipeline.pipelines[chain]._decider.record(Body(retention, Content()))
    await stack.pipeline.ask(Topic.CONTROL, "ping", {"event_id": "snapshot"}, partition=chain)
    await stack.trail.catch_up()
    expired = {row["agent_id"] for row in await stack.rows(session="marked") if row["erased"]}
    assert expired == {agent for agent in AGENTS if partition_of_agent(agent, 4) == chain}
    assert "verified" in await stack.verify()


class Killed(BaseException):
    pass


async def test_it_may_stop_at_any_step_and_no_agent_is_ever_served_twice_or_blank(
    home, on_topics, monkeypatch
):
    """At one write of each step. `make chaos` kills the process at every one."""
    two, writes = on_topics(2), []
    stops = ["append migration", "append genesis", "snapshot of 0", "append snapshot", "remove", "bind"]

    def stop_once(write):
        if stops and write.startswith(stops[0]):
            del stops[0]
            writes.append(write)
            raise Killed

    watch_writes(stop_once, monkeypatch.setattr)
    while True:
        try:
            await migrate(home, None, two)
            break
        except Killed:
            before, after = await asyncio.gather(agents_served(home, EMBEDDED), agents_served(home, two))
            assert not before & after
        if writes[-1].startswith("append genesis"):
            with pytest.raises(LostState, match="cut short"):
                await create_topics(two.kafka, {}, None)
            with pytest.raises(LostState, match=two.kafka.topic_prefix):
                await migrate(home, None, on_topics(1))
    monkeypatch.undo()
    assert writes[-1] == "bind"
    assert await agents_served(home, two) == set(AGENTS)
    async with Cluster.open(two.kafka) as cluster:
        await cluster.delete_before(Topic.SNAPSHOTS, 0, (await cluster.reader.bounds(Topic.SNAPSHOTS, 0))[1])
        with pytest.raises((LostState, Damaged)):
            await recover(KafkaLog(cluster, 0))
    with Archive(ClickHouseSettings(), home) as archive:
        assert [row["kind"] for row in archive.query(f"SELECT kind FROM {archive.table} FINAL")].count(
            "migration"
        ) == 1


async def test_what_is_refused_leaves_the_old_log_in_use(home, on_topics):
    taken = on_topics(1)
    await create_topics(taken.kafka, {}, None)
    with pytest.raises(WardstreamError, match="hold a decision log already"):
        await migrate(home, None, taken)
    async with SqliteLog(home.decision_log) as log:
        log_id = await log_id_of(log)
    bind(home, log_id, is_on_kafka=False, archive="clickhouse:8123/wardstream")
    with pytest.raises(WardstreamError, match="the archive so far is"):
        await migrate(home, EMBEDDED, taken)
    home.binding.unlink()
    home.signing_key.rename(home.path / "elsewhere")
    with pytest.raises(LostState, match="signing key"):
        await migrate(home, None, taken)
    assert await agents_served(home, EMBEDDED) == set(AGENTS)
