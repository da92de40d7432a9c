"""policy: putting a policy in force."""

import asyncio
from pathlib import Path

import click

from wardstream.cli.common import config_option
from wardstream.cli.connect import call_as_operator, kafka_without_gateway
from wardstream.config import Config, read_config
from wardstream.errors import WardstreamError
from wardstream.topics.kafka import KafkaSettings


@click.group()
def policy() -> None:
    """The policy that decides."""


@policy.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@config_option
def publish(file: Path) -> None:
    """Put FILE's policy in force on every partition, with no restart."""
    config = read_config(file)
    if not config.model_fields_set:
        raise WardstreamError(f"{file} sets nothing; to publish the defaults, write `trust: {{}}` in it")
    if kafka := kafka_without_gateway():
        revision = asyncio.run(_publish_on_topics(config, kafka))
    else:
        body = {"document": config.policy_document(), "revision": config.revision}
        revision = call_as_operator("POST", "/v1/policy", body)["policy_revision"]
    click.echo(f"Policy revision {revision} is in force.")


async def _publish_on_topics(config: Config, kafka: KafkaSettings) -> int:
    from wardstream.streams.kafka.pipeline import KafkaPipeline
    from wardstream.streams.pipeline import publish_policy

    async with KafkaPipeline.open(kafka) as pipeline:
        return await publish_policy(pipeline, config.policy_document(), config.revision, None)
