"""The three Faust agents, on a real broker."""

import asyncio
import json
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest

from chaos.fleet import free_port
from tests.support.deployments import SCRIPTED, eventually, kafka_section
from tests.support.raw_events import event, produce
from tests.support.stacks import records_in
from wardstream.classifier import load_detector
from wardstream.client import KafkaSettings
from wardstream.errors import WardstreamError
from wardstream.streams.classify import Classifier
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.agents.classify import Scans, classify_role
from wardstream.streams.kafka.agents.decide import decide_role
from wardstream.streams.kafka.agents.sink import sink_role
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.lanes import Input
from wardstream.streams.kafka.log import KafkaLog
from wardstream.streams.kafka.replies import Replies
from wardstream.streams.pool.processes import Pool
from wardstream.streams.pool.sizes import READ_INLINE
from wardstream.topics import limits
from wardstream.topics.names import Topic, partition_of_agent
from wardstream.topics.scored import decode_scored


async def test_each_stage_is_a_faust_agent_that_does_its_work_and_commits_it(broker, archive, tmp_path):
    async def run_alone(role, name, topic):
        """Until it has committed all that is in its topic now. The groups' names outlive an upgrade."""
        assert {key: agent.fun.__name__ for key, agent in role.app.agents.items()} == {name: name}
        assert not role.app.tables
        group, stop = f"{settings.topic_prefix}wardstream-{name}", asyncio.Event()
        _, end = await cluster.reader.bounds(topic, 0)
        assert end > 0
        running = asyncio.create_task(role.run(stop))
        while not running.done():
            if role.has_joined and (await cluster.committed(group, 0)).get(settings.topic(topic)) == end:
                stop.set()
            await asyncio.wait([running], timeout=0.2)
        await running

    async def values_in(topic):
        pages = cluster.reader.read(topic, 0, *await cluster.reader.bounds(topic, 0))
        return [message.value async for page in pages for message in page]

    settings, datadir = KafkaSettings.model_validate(kafka_section(broker, partitions=1)), str(tmp_path)
    await create_topics(settings, {}, None)
    message = event("classify", event_id="one", session_id="s", channel_type="webhook", text="score=0.99")
    async with Cluster.open(settings) as cluster:
        await cluster.producer.send_and_wait(settings.topic(Topic.MESSAGES), message)

        with closing(Classifier(load_detector(SCRIPTED))) as classifier:
            await run_alone(classify_role(cluster, datadir, classifier), "classify", Topic.MESSAGES)
        ((scored, origin),) = map(decode_scored, await values_in(Topic.SCORED))
        assert (scored.reading.score, origin, await values_in(Topic.VERDICTS)) == (0.99, 0, [])

        async with Replies.open(settings) as replies:
            role = decide_role(cluster, datadir, partial(Decider, snapshot_every=10), replies, Pool())
            await run_alone(role, "decide", Topic.SCORED)
        _first_policy, reply = map(json.loads, await values_in(Topic.VERDICTS))
        assert archive.chain_ends() == []

        await run_alone(sink_role(cluster, datadir, archive, 10), "sink", Topic.DECISIONS)
    rows = archive.query(f"SELECT event_id, hash FROM {archive.table} WHERE decision != ''")
    assert rows == [{"event_id": "one", "hash": reply["record"]["hash"]}]


async def test_a_large_call_that_others_went_past_is_not_committed_and_falls_to_the_next_worker(
    broker, tmp_path
):
    class Stuck(Pool):
        async def run(self, job):
            await asyncio.Event().wait()

    async def decided_once(count, pool):
        stop = asyncio.Event()
        role = decide_role(cluster, str(tmp_path), partial(Decider, snapshot_every=1000), replies, pool)
        running = asyncio.create_task(role.run(stop))
        while len(await decided()) < count and not running.done():
            await asyncio.wait([running], timeout=0.1)
        stop.set()
        await running
        committed = await cluster.committed(f"{settings.topic_prefix}wardstream-decide", 0)
        return await decided(), committed[actions]

    async def decided():
        headers = [record.header for record in await records_in(KafkaLog(cluster, 0))]
        return [header["event_id"] for header in headers if header["kind"] == "action_gate"]

    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    await create_topics(settings, {}, None)
    actions, large = settings.topic(Topic.ACTIONS), {"arguments": {"note": "x " * READ_INLINE}}
    async with Cluster.open(settings) as cluster, Replies.open(settings) as replies:
        for name, more in {"b1": {}, "a1": large, "a2": {}, "b2": {}}.items():
            gate = event("gate", event_id=name, agent_id=name[0], session_id="s", action_type="read", **more)
            await cluster.producer.send_and_wait(actions, gate)
        assert await decided_once(2, Stuck()) == (["b1", "b2"], 1)
        with closing(Pool()) as pool:
            assert await decided_once(4, pool) == (["b1", "b2", "a1", "a2"], 4)


async def test_a_scan_is_given_up_even_if_its_message_is_still_being_read():
    async def scanned(value):
        item = await scans.read(Input(Topic.MESSAGES, 0, value), 0)
        return await scans.scan(item, item.request)

    ids = {"event_id": "e", "session_id": "s"}
    with closing(Pool()) as pool, closing(Classifier(load_detector(SCRIPTED), pool=pool)) as classifier:
        scans, message = (
            Scans(classifier),
            event("classify", **ids, channel_type="owner_dm", text="x" * READ_INLINE),
        )
        notice = await scans.read(Input(Topic.MESSAGES, 1, event("unscanned", **ids)), 0)
        assert await asyncio.gather(scanned(message), scans.give_up(notice, notice.request)) == [None, None]


async def test_a_stage_that_is_still_starting_obeys_a_stop_and_names_a_lost_broker(broker, tmp_path):
    async def never_joins():
        """Faust's last step waits for the group, and so for ever if the broker has died by then."""
        stop.set()
        await asyncio.Event().wait()

    settings, stop = KafkaSettings.model_validate(kafka_section(broker, partitions=1)), asyncio.Event()
    await create_topics(settings, {}, None)
    async with Cluster.open(settings) as cluster, asyncio.timeout(60):
        with closing(Classifier(load_detector(SCRIPTED))) as classifier:
            role = classify_role(cluster, str(tmp_path), classifier)
            role.app.on_started = never_joins
            await role.run(stop)
            assert role.app.should_stop

            gone = settings.model_copy(update={"bootstrap_servers": [f"127.0.0.1:{free_port()}"]})
            role = classify_role(replace(cluster, settings=gone), str(tmp_path), classifier)
            with pytest.raises(WardstreamError, match="the classify stage could not start"):
                await role.run(asyncio.Event())


def test_bad_input_on_any_topic_is_refused_on_the_record_and_stops_nothing(fresh_on_kafka):
    def refusals_in(rows):
        return sorted(row["reasons"][0] for row in rows if row["kind"] == "refusal")

    def rows_once_all_are_refused():
        return len(refusals_in(rows := fresh_on_kafka.exported())) >= len(cases) and rows

    home = partition_of_agent("default", 2)
    gate = {"session_id": "s", "action_type": "read"}
    message = {"session_id": "s", "channel_type": "owner_dm"}
    cases = [
        (Topic.ACTIONS, home, b"\xff\xfe not JSON", "invalid_json"),
        (Topic.ACTIONS, home, None, "invalid_json"),
        (Topic.ACTIONS, home, event("gate", **gate, v=2), "invalid_request"),
        (Topic.ACTIONS, home, event("gate", **gate, reply_partition=99), "invalid_request"),
        (Topic.ACTIONS, home, event("gate", **gate, sent_at=1), "event_too_old"),
        (Topic.ACTIONS, home, event("policy", revision=9, document={}), "wrong_topic"),
        (Topic.ACTIONS, 1 - home, event("gate", **gate), "wrong_partition"),
        (Topic.MESSAGES, home, b"[" * 100_000, "too_large"),
        (Topic.MESSAGES, home, b" " * (limits.EVENT_SIZE - 128), "invalid_json"),
        (Topic.MESSAGES, home, event("classify", **message, text="x" * (limits.MIB + 1)), "too_large"),
        (Topic.SCORED, home, b"{}", "invalid_request"),
        (Topic.CONTROL, home, event("policy", revision=9, document={"trust": 1}), "invalid_policy"),
    ]
    produce(fresh_on_kafka, *(case[:3] for case in cases), (Topic.DECISIONS, home, b"junk"))
    produce(
        fresh_on_kafka,
        (Topic.ACTIONS, home, event("gate", **gate, event_id="early")),
        compression_type="gzip",
    )
    fresh_on_kafka.start("worker")
    with fresh_on_kafka.direct_client() as client:
        assert client.classify("hi", **message).decision == "pass"
        assert client.gate(**gate).policy_revision == 1
    rows = eventually(rows_once_all_are_refused)  # Small messages go past large ones.
    assert refusals_in(rows) == sorted(case[3] for case in cases)
    assert [row["decision"] for row in rows if row["event_id"] == "early"] == ["allow"]
    assert fresh_on_kafka.verified() == len(cases) + 8


def test_input_that_was_deleted_unread_leaves_a_record(fresh_on_kafka):
    async def expire():
        async with Cluster.open(fresh_on_kafka.kafka) as cluster:
            await cluster.delete_before(Topic.ACTIONS, home, 2)

    home = partition_of_agent("default", 2)
    produce(fresh_on_kafka, *[(Topic.ACTIONS, home, event("gate", session_id="s", action_type="read"))] * 2)
    asyncio.run(expire())
    fresh_on_kafka.start("worker", "--role", "decide")
    with fresh_on_kafka.direct_client() as client:
        client.gate(session_id="s", action_type="read")
    (refusal,) = fresh_on_kafka.exported("--event-type", "refusal")
    assert refusal["explanation"] == "offsets 0 to 1 of `actions` were deleted unread"
