"""migrate: to Kafka, or to more partitions, with all that is known."""

import asyncio
from pathlib import Path

import click

from wardstream.cli.options.config import config_option, kafka_config
from wardstream.cli.output.terminal import progress_bar
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.locks import holding_data, is_served


@click.command()
@click.option(
    "--from",
    "old_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The configuration so far. Default: the home's embedded log.",
)
@config_option
def migrate(old_file: Path | None) -> None:
    """Move to the Kafka topics and the archive that the configuration now names.

    Stop `serve` and every worker first. Marks, contacts and the policy carry over, and the old records stay in the
    trail. For more partitions, set a new kafka.topic_prefix too. If it is cut short, run it again.
    """
    from wardstream.config import load_config
    from wardstream.service.migration.steps import Migration

    config, home = kafka_config(), Home.from_environment()
    old = load_config(old_file, home) if old_file else None
    if old and (old.kafka.bootstrap_servers, old.kafka.topic_prefix) == (
        config.kafka.bootstrap_servers,
        config.kafka.topic_prefix,
    ):
        raise WardstreamError("a migration needs new topics: set another kafka.topic_prefix")
    if is_served(home):
        raise WardstreamError("stop `wardstream serve` first")
    with holding_data(home, 10), progress_bar() as progress:
        task = progress.add_task("Migrating", total=None)
        migration = Migration(
            home, old, config, lambda done, total: progress.update(task, completed=done, total=total)
        )
        said = asyncio.run(migration.run())
    click.echo("\n".join(said))
