"""init: a configuration file to start from."""

import asyncio
import json
import sys
from importlib.resources import files
from pathlib import Path

import click
import yaml

from wardstream.cli.options.config import config_option, config_path
from wardstream.config import parse_config
from wardstream.config.clawstrike import import_file
from wardstream.errors import WardstreamError
from wardstream.home import Home, write_private
from wardstream.policy.document import Policy, as_recorded, parse_policy


@click.command()
@click.option("--force", is_flag=True, help="Overwrite the file, or replace the policy in force.")
@click.option(
    "--owner", "owners", metavar="ID", multiple=True, help="A source_id of the agent's owner. Repeatable."
)
@click.option(
    "--from",
    "source",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Take the settings from this clawstrike.yaml, and list what will differ.",
)
@click.option("--mcp", is_flag=True, help="Also print the entry that an MCP host needs.")
@config_option
def init(force: bool, owners: tuple[str, ...], source: Path | None, mcp: bool) -> None:
    """Write a commented configuration file with the defaults, or import ClawStrike's."""
    from wardstream.service.embedded import policy_in_force

    path, home = config_path(), Home.from_environment()
    if source is not None and path.exists() and path.samefile(source):
        raise click.UsageError(f"that would overwrite {source}; name another file with --config")
    if path.exists() and not force:
        raise WardstreamError(f"{path} exists; --force overwrites it")
    if source is None:
        text, differences = _defaults(owners), {}
    else:
        imported = import_file(source, owners)
        settings = yaml.safe_dump(imported.settings, sort_keys=False, allow_unicode=True)
        text, differences = f"# Imported from ClawStrike.\n{settings}", imported.differences
    policy = parse_policy(parse_config(text.encode()).policy_document())
    if (
        not force
        and path == home.config
        and asyncio.run(policy_in_force(home)) not in (None, Policy(), parse_policy(as_recorded({})), policy)
    ):
        raise WardstreamError(
            "this home has a policy in force, which a new file could replace: restore its file, or give --force"
        )
    if path == home.config:
        home.create()
    write_private(path, text)
    click.echo(f"Wrote {path}")
    for heading, lines in differences.items():
        click.echo("\n".join([f"\n{heading}:", *(f"  - {line}" for line in lines)]))
    if mcp:
        click.echo(f"\nAdd this to your MCP host's settings:\n{_mcp_entry(path, home)}")


def _defaults(owners: tuple[str, ...]) -> str:
    listed = yaml.safe_dump(list(owners), default_flow_style=True, default_style='"', width=1 << 30).strip()
    return (
        files("wardstream.config")
        .joinpath("starter.yaml")
        .read_text()
        .replace("owners: []", f"owners: {listed}")
    )


def _mcp_entry(path: Path, home: Home) -> str:
    # A host starts its servers with a PATH and an environment of its own.
    server = {
        "command": sys.executable,
        "args": ["-P", "-m", "wardstream", "mcp", "--config", str(path)],
        "env": {"WARDSTREAM_HOME": str(home.path)},
    }
    return json.dumps({"mcpServers": {"wardstream": server}}, indent=2)
