"""topics: a deployment's place on Kafka."""

import asyncio

import click

from wardstream.cli.options.config import config_option, kafka_config
from wardstream.cli.output.terminal import counted
from wardstream.home import Home


@click.group()
def topics() -> None:
    """The Kafka topics."""


@topics.command()
@config_option
def create() -> None:
    """Create the missing topics, open the chains and publish the first policy. Safe to repeat."""
    from wardstream.service.kafka_setup import set_up_kafka

    config, home = kafka_config(), Home.from_environment()
    created, has_new_key = asyncio.run(set_up_kafka(config, home))
    if has_new_key:
        click.echo(
            f"Wrote the signing key to {home.signing_key}. Every decide worker needs it in its own home."
        )
    chains = counted(config.kafka.partitions, "chain")
    click.echo(
        f"Created {', '.join(created)}, with {chains}."
        if created
        else f"The topics are there, with {chains}."
    )
