"""What the topics have to be like, and whether they are."""

import asyncio
import logging
from collections.abc import Collection, Iterator, Mapping

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from wardstream.ledger.log import LostState
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.reader import kafka_failures
from wardstream.topics.encoding import Json
from wardstream.topics.kafka import MESSAGE_SIZE
from wardstream.topics.names import Topic

logger = logging.getLogger(__name__)

SECOND_LOOK_SECONDS = 1.0
_MINUTE_MS = 60_000
_HOUR_MS = 60 * _MINUTE_MS

# The broker unpacks input before it applies the size limit, so no consumer meets a bomb or an unknown codec.
_INPUT = {"compression.type": "uncompressed", "max.message.bytes": MESSAGE_SIZE}
_RAW_TEXT = {"retention.ms": _HOUR_MS, "segment.ms": 10 * _MINUTE_MS}
# wardstream trims these itself, below both a snapshot and the sink.
_HISTORY = {
    "retention.ms": -1,
    "retention.bytes": -1,
    "segment.ms": 30 * _MINUTE_MS,  # Trimmed bytes leave the disk only with their whole segment.
    "max.message.bytes": MESSAGE_SIZE,
    "compression.type": "producer",  # Records are packed, and one that is larger than a message must stay so.
}
_TOPIC_CONFIGS: dict[Topic, Json] = {
    Topic.MESSAGES: _INPUT | _RAW_TEXT,
    Topic.ACTIONS: _INPUT | _RAW_TEXT,
    Topic.SCORED: _INPUT | _RAW_TEXT,
    Topic.CONTROL: _INPUT | {"retention.ms": 7 * 24 * _HOUR_MS, "segment.ms": 24 * _HOUR_MS},
    Topic.DECISIONS: _HISTORY,
    Topic.SNAPSHOTS: _HISTORY,
    Topic.VERDICTS: {"retention.ms": 10 * _MINUTE_MS, "segment.ms": 10 * _MINUTE_MS},
    Topic.TOKENS: {"retention.ms": -1, "retention.bytes": -1, "segment.ms": 7 * 24 * _HOUR_MS},
}
FIXED_PARTITIONS = {Topic.VERDICTS: 16, Topic.TOKENS: 1}
HISTORY_TOPICS = (Topic.DECISIONS, Topic.SNAPSHOTS)
_EXACT = ("cleanup.policy",)
_EXACT_IN_HISTORY = ("retention.ms", "retention.bytes", "unclean.leader.election.enable", "flush.messages")
_LEAST = ("max.message.bytes",)
_LEAST_IN_HISTORY = ("min.insync.replicas",)
# Hosted clusters fix these for every topic. The check then judges the values that they have chosen.
_OFTEN_FIXED = ("compression.type", "unclean.leader.election.enable")
_LONGER_SEGMENT_MS = 4 * _HOUR_MS


def topic_config(topic: Topic, replicas: int) -> dict[str, str]:
    config = {
        "cleanup.policy": "delete",
        # A sender's clock must not decide when its event is deleted.
        "message.timestamp.type": "LogAppendTime",
        "unclean.leader.election.enable": "false",
        "min.insync.replicas": min(replicas, 2),
        **_TOPIC_CONFIGS[topic],
    }
    if replicas == 1 and topic in HISTORY_TOPICS:
        config["flush.messages"] = 1  # With no second copy, only an fsync makes a record durable.
    return {name: str(value) for name, value in config.items()}


def acceptable_configs(topic: Topic, replicas: int) -> list[dict[str, str]]:
    """The best first, for a cluster whose policy refuses some. None of them can lose a record."""
    best = topic_config(topic, replicas)
    plain = {name: value for name, value in best.items() if name not in _OFTEN_FIXED}
    longer = {"segment.ms": str(max(int(best["segment.ms"]), _LONGER_SEGMENT_MS))}
    return [best, best | longer, plain, plain | longer]


def wrong_settings(topic: Topic, replicas: int, found: Mapping[str, str]) -> Iterator[str]:
    """Only those under which a record could be lost, or be too large to write and so stall its partition."""
    is_history = topic in HISTORY_TOPICS
    for name, needed in topic_config(topic, replicas).items():
        value = found.get(name, needed)
        if name in _EXACT + _EXACT_IN_HISTORY * is_history and value != needed:
            yield f"{name} is {value} and must be {needed}"
        elif name in _LEAST + _LEAST_IN_HISTORY * is_history and int(value) < int(needed):
            yield f"{name} is {value} and must be at least {needed}"


def wrong_count(topic: Topic, count: int, chains: int) -> bool:
    """An input's partition picks the chain. Kafka cannot take partitions away, so the log's spare ones lie unused."""
    return topic not in FIXED_PARTITIONS and (count < chains if topic in HISTORY_TOPICS else count != chains)


class Layout:
    """Of the topics that one process may see."""

    def __init__(self, cluster: Cluster, topics: Collection[Topic]) -> None:
        self._cluster = cluster
        self._names = {cluster.settings.topic(topic): topic for topic in Topic if topic in topics}
        self._has_warned = False

    async def check(self) -> None:
        """Raises `LostState` for a fault of the topics, and `LogError` if Kafka does not answer."""
        if await self._faults():
            # One broker may not yet know what the others do.
            await asyncio.sleep(SECOND_LOOK_SECONDS)
            if faults := await self._faults():
                raise LostState("; ".join(faults))

    async def _faults(self) -> list[str]:
        with kafka_failures("checking the topics"):
            async with self._cluster.admin() as admin:
                # By name, a broker that creates topics by itself would make a missing one.
                described = {one["topic"]: one["partitions"] for one in await admin.describe_topics()}
                if missing := [repr(name) for name in self._names if not described.get(name)]:
                    return [
                        f"Kafka has no topic {', '.join(missing)} for this user: run `wardstream topics create`"
                    ]
                settings = await self._settings(admin)
        return [*self._count_faults(described), *self._setting_faults(described, settings)]

    def _count_faults(self, described: Json) -> Iterator[str]:
        chains = self._cluster.partitions
        for name, topic in self._names.items():
            if wrong_count(topic, count := len(described[name]), chains):
                way_back = "add the missing ones"
                if topic not in HISTORY_TOPICS:
                    way_back = (
                        f"with kafka.partitions at {chains}, delete each of messages, actions, scored and control "
                        "that has another count"
                    )
                yield (
                    f"{name!r} has {count} partitions, but the decision log has {chains} chains, a count that is "
                    f"fixed for good: {way_back}, and run `wardstream topics create`"
                )
                return

    def _setting_faults(self, described: Json, settings: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
        for name, found in settings.items():
            replicas = len(described[name][0]["replicas"])
            if wrong := [*wrong_settings(self._names[name], replicas, found)]:
                yield f"on {name!r}, {', '.join(wrong)}: set that with `kafka-configs.sh --alter`"

    async def _settings(self, admin: AIOKafkaAdminClient) -> dict[str, dict[str, str]]:
        responses = await admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, name) for name in self._names]
        )
        settings = {
            name: {key: value for key, value, *_ in entries if value is not None}
            for response in responses
            for code, _, _, name, entries in response.resources
            if code == 0
        }
        if (unread := sorted(self._names.keys() - settings.keys())) and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "the settings of %s are not checked: this user needs DescribeConfigs", ", ".join(unread)
            )
        return settings
