"""topics: a deployment's place on Kafka."""

import asyncio

import click

from wardstream.cli.common import config_option, kafka_config
from wardstream.cli.display import counted
from wardstream.home import Home


@click.group()
def topics() -> None:
    """The Kafka topics."""


@topics.command()
@config_option
def create() -> None:
    """Create the missing topics, open the chains and publish the first policy. Safe to repeat."""
    from wardstream.streams.kafka.admin import create_topics
    from wardstream.streams.notary import KeyFile

    config = kafka_config()
    created = asyncio.run(create_topics(config.kafka, config.policy_document(), config.revision))
    key_file = KeyFile(Home.from_environment())
    if created and key_file.read() is None:
        key_file.ensure()
        click.echo(f"Wrote the signing key to {key_file.path}. Every decide worker needs it in its own home.")
    chains = counted(config.kafka.partitions, "chain")
    click.echo(
        f"Created {', '.join(created)}, with {chains}."
        if created
        else f"The topics are there, with {chains}."
    )
