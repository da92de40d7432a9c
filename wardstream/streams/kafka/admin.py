"""Creating a deployment's topics."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import InvalidConfigurationError, PolicyViolationError, TopicAlreadyExistsError, for_code

from wardstream.errors import WardstreamError
from wardstream.ledger.log import LostState, log_id_of, record_at
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.layout import FIXED_PARTITIONS, Layout, acceptable_configs
from wardstream.streams.kafka.log import logs_of
from wardstream.streams.kafka.reader import kafka_failures
from wardstream.topics.encoding import Json
from wardstream.topics.events import encode_event
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic
from wardstream.topics.requester import started
from wardstream.topics.requests import PolicyRequest

logger = logging.getLogger(__name__)

_REFUSED_SETTINGS = (PolicyViolationError.errno, InvalidConfigurationError.errno)


class Creation(NamedTuple):
    topics: list[str]
    is_new_log: bool
    log_id: str


async def create_topics(settings: KafkaSettings, document: Json, revision: int | None) -> Creation:
    """Create what is missing, check it all, open the chains and publish the first policy."""
    with kafka_failures("creating topics"):
        async with made_topics(settings) as (cluster, created):
            is_new_log = await open_chains(logs_of(cluster))
            for log in logs_of(cluster):
                # A `control` that was made again is empty too, and must not bring the file's policy back.
                if (await log.bounds())[1] == 1 and (await cluster.reader.bounds(Topic.CONTROL, log.chain))[
                    1
                ] == 0:
                    await _send_first_policy(cluster, log.chain, document, revision or 1)
            return Creation(created, is_new_log, await log_id_of(*logs_of(cluster)) or "")


@asynccontextmanager
async def made_topics(settings: KafkaSettings) -> AsyncIterator[tuple[Cluster, list[str]]]:
    """The cluster, with all its chains whether they are opened or not, and the topics that were missing."""
    with kafka_failures("creating topics"):
        async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
            if await has_log_topic(settings):
                await _check_count(settings)
            created = await _create_missing(admin, settings)
            await _await_partitions(admin, settings)
    async with Cluster.open(settings) as found:
        cluster = replace(found, partitions=settings.partitions)
        await Layout(cluster, tuple(Topic)).check()
        yield cluster, created


async def has_log_topic(settings: KafkaSettings) -> bool:
    return await has_topic(settings, Topic.DECISIONS)


async def has_topic(settings: KafkaSettings, topic: Topic) -> bool:
    with kafka_failures("listing topics"):
        async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
            return settings.topic(topic) in await admin.list_topics()


async def _check_count(settings: KafkaSettings) -> None:
    """Before anything is created with a wrong one."""
    async with Cluster.open(settings) as cluster:
        chains = cluster.partitions
        if chains and 0 in range(*await (first := logs_of(cluster)[0]).bounds()):
            # Its opening may have been cut short.
            chains = max(chains, len((await record_at(first, 0)).header["chains"]))
    if chains not in (0, settings.partitions):
        raise LostState(
            f"the decision log has {chains} chains but kafka.partitions is {settings.partitions}; the count is fixed "
            f"for good, since each agent's marks and contacts are in one of them, so set it back to {chains}, "
            "or move to new topics with `wardstream migrate`"
        )


async def delete_topics(settings: KafkaSettings) -> None:
    with kafka_failures("deleting topics"):
        async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
            await admin.delete_topics([settings.topic(topic) for topic in Topic])


async def _create_missing(admin: AIOKafkaAdminClient, settings: KafkaSettings) -> list[str]:
    replicas = settings.replication_factor or min(len((await admin.describe_cluster())["brokers"]), 3)
    existing = set(await admin.list_topics())
    missing = [topic for topic in Topic if settings.topic(topic) not in existing]
    for topic in missing:
        configs = acceptable_configs(topic, replicas)
        partitions = FIXED_PARTITIONS.get(topic, settings.partitions)
        await _create(admin, settings.topic(topic), partitions, replicas, configs)
    return [settings.topic(topic) for topic in missing]


async def _create(
    admin: AIOKafkaAdminClient, name: str, partitions: int, replicas: int, configs: list[dict[str, str]]
) -> None:
    """With the first of `configs` that the cluster takes."""
    for config in configs:
        answer = await admin.create_topics([NewTopic(name, partitions, replicas, topic_configs=config)])
        ((_, code, message),) = answer.topic_errors
        if code not in _REFUSED_SETTINGS:
            break
    if code not in (0, TopicAlreadyExistsError.errno):
        raise WardstreamError(f"Kafka would not create {name!r}: {message or for_code(code).message}")
    if changes := [
        f"{setting} is {config.get(setting, 'its own')}, not {wanted}"
        for setting, wanted in configs[0].items()
        if config.get(setting) != wanted
    ]:
        logger.warning("this cluster refuses some settings, so on %r, %s", name, "; ".join(changes))


async def _await_partitions(admin: AIOKafkaAdminClient, settings: KafkaSettings) -> None:
    """Each request may go to another broker, which may not know a new topic yet, so one answer must hold them all."""
    async with asyncio.timeout(30):
        while True:
            counts = {one["topic"]: len(one["partitions"]) for one in await admin.describe_topics()}
            if all(counts.get(settings.topic(topic)) for topic in Topic):
                return
            await asyncio.sleep(0.1)


async def _send_first_policy(cluster: Cluster, partition: int, document: Json, revision: int) -> None:
    fields = {"event_id": uuid.uuid4().hex, "revision": revision, "document": document}
    event = encode_event(PolicyRequest.kind, fields, sent_at=time.time(), reply_partition=0, principal=None)
    await cluster.producer.send_and_wait(cluster.settings.topic(Topic.CONTROL), event, partition=partition)
