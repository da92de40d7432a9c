"""topics: a deployment's place on Kafka."""

import asyncio
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

import click

from wardstream.cli.options.config import config_option, config_path, kafka_config
from wardstream.cli.output.terminal import counted
from wardstream.home import Home

if TYPE_CHECKING:
    from wardstream.config import Config


@click.group()
def topics() -> None:
    """The Kafka topics."""


@topics.command()
@config_option
def create() -> None:
    """Create the missing topics, open the chains and publish the first policy. Safe to repeat."""
    from wardstream.config import vet
    from wardstream.streams.signing.notary import KeyFile

    config, home = kafka_config(), Home.from_environment()
    vet(config, config_path())
    created, is_new_log = asyncio.run(_create(config, home))
    key_file = KeyFile(home)
    if is_new_log and key_file.read() is None:
        key_file.ensure()
        click.echo(f"Wrote the signing key to {key_file.path}. Every decide worker needs it in its own home.")
    chains = counted(config.kafka.partitions, "chain")
    click.echo(
        f"Created {', '.join(created)}, with {chains}."
        if created
        else f"The topics are there, with {chains}."
    )


async def _create(config: "Config", home: Home) -> tuple[list[str], bool]:
    from wardstream.streams.continuity import bind_to_kafka, check_history
    from wardstream.streams.kafka.admin import create_topics, has_log_topic
    from wardstream.streams.kafka.cluster import Cluster
    from wardstream.streams.kafka.log import logs_of

    async with AsyncExitStack() as stack:
        logs = []
        if await has_log_topic(config.kafka):
            logs = logs_of(await stack.enter_async_context(Cluster.open(config.kafka)))
        await check_history(home, logs, config.clickhouse, is_on_kafka=True, is_thorough=False)
    creation = await create_topics(config.kafka, config.policy_document(), config.revision)
    bind_to_kafka(home, creation.log_id, config.place(home), config.clickhouse.place)
    return creation.topics, creation.is_new_log
