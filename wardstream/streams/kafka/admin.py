"""Creating a deployment's topics."""

import asyncio
import time
import uuid

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from wardstream.errors import WardstreamError
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import logs_of
from wardstream.streams.kafka.reader import kafka_failures
from wardstream.streams.recovery import open_chains
from wardstream.topics import limits
from wardstream.topics.encoding import Json
from wardstream.topics.events import encode_event
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic
from wardstream.topics.requester import started
from wardstream.topics.requests import PolicyRequest

VERDICT_PARTITIONS = 16
_MINUTE_MS = 60_000
_HOUR_MS = 60 * _MINUTE_MS
_FRAMING = 64 << 10

# The broker unpacks input before it applies the size limit, so no consumer meets a bomb or an unknown codec.
_INPUT = {"compression.type": "uncompressed", "max.message.bytes": limits.EVENT_SIZE + _FRAMING}
_RAW_TEXT = {"retention.ms": _HOUR_MS, "segment.ms": 10 * _MINUTE_MS}
# wardstream trims these itself, below both a snapshot and the sink.
_HISTORY = {
    "retention.ms": -1,
    "retention.bytes": -1,
    "segment.ms": 30 * _MINUTE_MS,  # Trimmed bytes leave the disk only with their whole segment.
    "max.message.bytes": 2 * limits.EVENT_SIZE,
}
_TOPIC_CONFIGS: dict[Topic, Json] = {
    Topic.MESSAGES: _INPUT | _RAW_TEXT,
    Topic.ACTIONS: _INPUT | _RAW_TEXT,
    Topic.SCORED: _INPUT | _RAW_TEXT,
    Topic.CONTROL: _INPUT | {"retention.ms": 7 * 24 * _HOUR_MS, "segment.ms": 24 * _HOUR_MS},
    Topic.DECISIONS: _HISTORY,
    Topic.SNAPSHOTS: _HISTORY,
    Topic.VERDICTS: {"retention.ms": 10 * _MINUTE_MS, "segment.ms": 10 * _MINUTE_MS},
}


def topic_config(topic: Topic, replicas: int) -> dict[str, str]:
    config = {
        "cleanup.policy": "delete",
        # A sender's clock must not decide when its event is deleted.
        "message.timestamp.type": "LogAppendTime",
        "unclean.leader.election.enable": "false",
        "min.insync.replicas": min(replicas, 2),
        **_TOPIC_CONFIGS[topic],
    }
    if replicas == 1 and topic in (Topic.DECISIONS, Topic.SNAPSHOTS):
        config["flush.messages"] = 1  # With no second copy, only an fsync makes a record durable.
    return {name: str(value) for name, value in config.items()}


async def create_topics(settings: KafkaSettings, document: Json, revision: int | None) -> list[str]:
    """Create what is missing, open the chains and publish the first policy. Returns the new topics."""
    with kafka_failures("creating topics"):
        async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
            created = await _create_missing(admin, settings)
            await _await_partitions(admin, settings)
        async with Cluster.open(settings) as cluster:
            await open_chains(logs_of(cluster))
            for partition in range(cluster.partitions):
                if (await cluster.reader.bounds(Topic.CONTROL, partition))[1] == 0:
                    await _send_first_policy(cluster, partition, document, revision or 1)
    return created


async def delete_topics(settings: KafkaSettings) -> None:
    with kafka_failures("deleting topics"):
        async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
            await admin.delete_topics([settings.topic(topic) for topic in Topic])


async def _create_missing(admin: AIOKafkaAdminClient, settings: KafkaSettings) -> list[str]:
    replicas = settings.replication_factor or min(len((await admin.describe_cluster())["brokers"]), 3)
    existing = set(await admin.list_topics())
    missing = [
        NewTopic(
            settings.topic(topic),
            _partitions_of(topic, settings),
            replicas,
            topic_configs=topic_config(topic, replicas),
        )
        for topic in Topic
        if settings.topic(topic) not in existing
    ]
    if missing:
        for name, code, message in (await admin.create_topics(missing)).topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise WardstreamError(f"Kafka would not create {name!r}: {message or for_code(code).message}")
    return [topic.name for topic in missing]


def _partitions_of(topic: Topic, settings: KafkaSettings) -> int:
    return VERDICT_PARTITIONS if topic == Topic.VERDICTS else settings.partitions


async def _await_partitions(admin: AIOKafkaAdminClient, settings: KafkaSettings) -> None:
    """Each request may go to another broker, which may not know a new topic yet, so one answer must hold them all."""
    async with asyncio.timeout(30):
        while True:
            counts = {one["topic"]: len(one["partitions"]) for one in await admin.describe_topics()}
            if all(counts.get(settings.topic(topic)) for topic in Topic):
                break
            await asyncio.sleep(0.1)
    for topic in Topic:
        name = settings.topic(topic)
        if topic != Topic.VERDICTS and counts[name] != settings.partitions:
            raise WardstreamError(
                f"{name!r} has {counts[name]} partitions but kafka.partitions is {settings.partitions}; "
                "the count is fixed for good, so set it back or take another kafka.topic_prefix"
            )


async def _send_first_policy(cluster: Cluster, partition: int, document: Json, revision: int) -> None:
    fields = {"event_id": uuid.uuid4().hex, "revision": revision, "document": document}
    event = encode_event(PolicyRequest.kind, fields, sent_at=time.time(), reply_partition=0, principal=None)
    await cluster.producer.send_and_wait(cluster.settings.topic(Topic.CONTROL), event, partition=partition)
