"""`wardstream topics create`: a deployment's topics, chains, first policy and signing key."""

from contextlib import AsyncExitStack
from typing import NamedTuple

from wardstream.config import Config, vet
from wardstream.home import Home
from wardstream.service.losses import existing_logs
from wardstream.streams.continuity import bind_to_kafka, check_history
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.signing.notary import KeyFile


class Made(NamedTuple):
    topics: list[str]
    signing_key: bool


async def set_up_kafka(config: Config, home: Home) -> Made:
    """Safe to repeat: it makes only what is missing, and never a new log in place of a lost one."""
    vet(config, config.file or home.config)
    async with AsyncExitStack() as stack:
        logs = await existing_logs(home, config, stack)
        await check_history(home, logs, config.clickhouse, is_on_kafka=True, is_thorough=False)
    creation = await create_topics(config.kafka, config.policy_document(), config.revision)
    bind_to_kafka(home, creation.log_id, config.place(home), config.clickhouse.place)
    key_file = KeyFile(home)
    if needs_key := creation.is_new_log and key_file.read() is None:
        key_file.ensure()
    return Made(creation.topics, needs_key)
