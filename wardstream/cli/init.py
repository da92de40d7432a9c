"""init: a configuration file to start from."""

from importlib.resources import files

import click
import yaml

from wardstream.cli.common import config_option, config_path
from wardstream.config import parse_config
from wardstream.errors import WardstreamError
from wardstream.home import Home, write_private


@click.command()
@click.option("--force", is_flag=True, help="Overwrite the file if there is one.")
@click.option(
    "--owner", "owners", metavar="ID", multiple=True, help="A source_id of the agent's owner. Repeatable."
)
@config_option
def init(force: bool, owners: tuple[str, ...]) -> None:
    """Write a commented configuration file with the defaults."""
    path, home = config_path(), Home.from_environment()
    if path.exists() and not force:
        raise WardstreamError(f"{path} exists; --force overwrites it")
    listed = yaml.safe_dump(list(owners), default_flow_style=True, default_style='"', width=1 << 30).strip()
    text = (
        files(__package__).joinpath("wardstream.yaml").read_text().replace("owners: []", f"owners: {listed}")
    )
    parse_config(text.encode())
    if path == home.config:
        home.create()
    write_private(path, text)
    click.echo(f"Wrote {path}")
