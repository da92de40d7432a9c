"""What Confluent Cloud and MSK Serverless allow: 8,388,608 bytes a message, and only some topic settings."""

import asyncio
import json
import random
from types import SimpleNamespace

import pytest
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import PolicyViolationError

from tests.support.deployments import Deployment, kafka_section
from tests.support.snapshots import bytes_of
from wardstream.client import KafkaSettings
from wardstream.errors import Refusal, WardstreamError
from wardstream.ledger.log import Snapshot
from wardstream.streams.decide.snapshot_binding import last_head
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.layout import HISTORY_TOPICS, topic_config
from wardstream.streams.spool import Spool
from wardstream.topics import limits
from wardstream.topics.names import Topic
from wardstream.topics.requester import Requester, started

HOSTED_LIMIT = 8_388_608
on_kafka = pytest.mark.parametrize("settings", ["kafka"], indirect=True)


@pytest.mark.parametrize("replicas", [1, 3])
@pytest.mark.parametrize("topic", Topic)
def test_no_topic_asks_for_more_than_a_hosted_cluster_allows(topic, replicas):
    assert int(topic_config(topic, replicas).get("max.message.bytes", 0)) <= HOSTED_LIMIT


def test_the_largest_requests_get_verdicts_and_records(tmp_path, broker):
    """JSON escapes make six bytes of the first character, and twelve of the second."""
    narrow, wide = "\x7f", "\U0001f600"
    name, path = wide * limits.ID_LENGTH, wide * limits.PATH_LENGTH
    ids = dict.fromkeys(("event_id", "agent_id", "session_id", "source_id", "call_id", "tool"), name)
    call = ids | {
        "arguments": {"a": narrow * (limits.ARGUMENTS_SIZE - len('{"a":""}'))},
        "action_type": name,
        "channel_type": name,
        "action_description": narrow * limits.DESCRIPTION_SIZE,
        "workspace": path,
        "cwd": path,
        "after": [name[:-1] + chr(0x1F300 + number) for number in range(limits.AFTER_COUNT)],
        "component": {"kind": "mcp_tool", "name": path, "source": path, "scope": path},
    }
    fields = json.dumps([f"{number}@example.com" for number in range(4096)])
    nested = f'{{"{wide * 300}":' * 60 + fields + "}" * 60
    with Deployment(tmp_path, kafka=kafka_section(broker)) as deployment:
        deployment.succeed("topics", "create")
        deployment.start("worker")
        with deployment.direct_client(timeout=120) as client:
            assert client.gate(**call).recommendation == "block"
            for number, text in enumerate([narrow * limits.TEXT_SIZE, nested]):
                told = ids | {"event_id": str(number), "channel_type": "tool_result"}
                assert client.classify(text, **told).decision == "pass"
        kinds = [row["kind"] for row in deployment.exported()]
    assert (kinds.count("action_gate"), kinds.count("classify"), kinds.count("refusal")) == (1, 2, 0)


@on_kafka
async def test_records_of_any_size_keep_their_places(log):
    noise = random.Random(0).randbytes
    values = [b"first", noise(HOSTED_LIMIT - 512), noise(limits.MIB).hex().encode() * 2 + b"\\u007f" * 2**21]
    values += [b"x" * (HOSTED_LIMIT + offset) for offset in (-255, -128, 0)] + [b"last"]
    head, secret = await last_head(log), noise(16).hex()
    _, at = await log.bounds()
    await log.keep_secret(secret)
    await log.append(at, values)
    assert [value async for page in log.read(at, at + len(values)) for _, value in page] == values
    for place in range(at, at + len(values)):
        assert await log.secret(head._replace(at=place)) == secret


def test_the_largest_erasure_gets_its_record(tmp_path, broker):
    noise = random.Random(0).randbytes
    lists = {
        name: [noise(16).hex() for _ in range(limits.SESSIONS_AN_ERASURE)]
        for name in ("sessions", "calls_in", "results_in")
    }
    fields = lists | {"event_id": "e", "reason": "\x7f" * limits.DESCRIPTION_SIZE}

    async def erase(settings):
        async with Requester.open(settings) as requester:
            return await requester.ask(Topic.CONTROL, "erase", fields, seconds=120)

    kafka = kafka_section(broker, partitions=1)
    with Deployment(tmp_path, kafka=kafka) as deployment:
        deployment.succeed("topics", "create")
        deployment.start("worker")
        assert "record" in asyncio.run(erase(KafkaSettings.model_validate(kafka)))


@on_kafka
async def test_a_snapshot_larger_than_a_message_comes_back_whole(log):
    data = random.Random(0).randbytes(HOSTED_LIMIT + limits.MIB)
    snapshot = Snapshot(await last_head(log), 0, Spool([data]))
    await log.save_snapshot(snapshot, None)
    assert [(one.head, bytes_of(one)) for one in await log.snapshots()] == [(snapshot.head, data)]


@on_kafka
async def test_an_event_that_no_message_can_hold_is_refused_and_not_sent_again(log, settings):
    async with Requester.open(settings) as requester:
        with pytest.raises(Refusal, match="8,388,608") as refused:
            await requester.ask(
                Topic.MESSAGES, "classify", {"event_id": "e", "text": "x" * HOSTED_LIMIT}, seconds=30
            )
    assert refused.value.code == "too_large"


async def test_topics_with_the_larger_sizes_of_version_0_1_pass_the_check(broker):
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
        for topic in Topic:
            config = topic_config(topic, 1)
            if topic in HISTORY_TOPICS:
                config["max.message.bytes"] = str(16 << 20)
                del config["compression.type"]
            elif topic != Topic.VERDICTS:
                config["max.message.bytes"] = str((8 << 20) + (64 << 10))
            await admin.create_topics([NewTopic(settings.topic(topic), 1, 1, topic_configs=config)])
    creation = await create_topics(settings, {}, None)
    assert (creation.topics, creation.is_new_log) == ([], True)


def refusing(monkeypatch, objection):
    """Stands in for a cluster's CreateTopicPolicy. Returns the settings that got past it, by topic."""
    create, passed = AIOKafkaAdminClient.create_topics, {}

    async def with_a_policy(admin, topics):
        causes = {topic.name: objection(topic.topic_configs) for topic in topics}
        errors = [(name, PolicyViolationError.errno, cause) for name, cause in causes.items() if cause]
        if allowed := [topic for topic in topics if not causes[topic.name]]:
            passed.update({topic.name: topic.topic_configs for topic in allowed})
            errors += (await create(admin, allowed)).topic_errors
        return SimpleNamespace(topic_errors=errors)

    monkeypatch.setattr(AIOKafkaAdminClient, "create_topics", with_a_policy)
    return passed


async def test_settings_that_a_cluster_forbids_are_given_up_aloud(broker, monkeypatch, caplog):
    def objection(config):
        if "compression.type" in config or "unclean.leader.election.enable" in config:
            return "not editable"
        return "too short" if int(config.get("segment.ms", 1 << 40)) < 14_400_000 else None

    passed = refusing(monkeypatch, objection)
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    assert len((await create_topics(settings, {}, None)).topics) == len(Topic)
    messages = passed[settings.topic(Topic.MESSAGES)]
    assert (messages["segment.ms"], messages["retention.ms"]) == ("14400000", "3600000")
    assert passed[settings.topic(Topic.CONTROL)]["segment.ms"] == "86400000"
    assert passed[settings.topic(Topic.DECISIONS)]["retention.ms"] == "-1"
    (warning,) = (line for line in caplog.messages if repr(settings.topic(Topic.MESSAGES)) in line)
    assert "compression.type" in warning and "segment.ms" in warning


async def test_a_setting_that_keeps_records_is_never_given_up(broker, monkeypatch):
    passed = refusing(
        monkeypatch, lambda config: config.get("retention.ms", "") == "-1" and "30 days at most"
    )
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    with pytest.raises(WardstreamError, match=r"decisions'.*30 days at most"):
        await create_topics(settings, {}, None)
    assert settings.topic(Topic.DECISIONS) not in passed
