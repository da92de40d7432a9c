"""keys: what signs the checkpoints and the exports."""

import click

from wardstream.cli.common import config_option, current_config
from wardstream.cli.connect import call_as_operator
from wardstream.cli.trail_access import concerns
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.keys import Keyring
from wardstream.streams.notary import KeyFile


@click.group()
def keys() -> None:
    """The key that signs checkpoints and exports."""


@keys.command()
@click.option("--all", "every", is_flag=True, help="Also the retired keys, oldest first, for older exports.")
@config_option
def show(every: bool) -> None:
    """Print the verifier key. It is public: hand it to your auditors."""
    home = Home.from_environment()
    keyring = _own_keyring(home) if concerns(home) else None
    verifiers = keyring.verifiers() if keyring else call_as_operator("GET", "/v1/trail")["keys"]
    if not verifiers:
        raise WardstreamError("nothing has been signed yet; try again in a minute")
    click.echo("\n".join(map(str, verifiers if every else verifiers[-1:])))


def _own_keyring(home: Home) -> Keyring | None:
    key_file = KeyFile(home)
    if (keyring := key_file.read()) or current_config().uses_kafka:
        return keyring
    # A running service would take up a new key at once, and never go back to the lost one.
    if home.decision_log.exists():
        raise WardstreamError(
            f"{key_file.path} is missing: restore it from a backup, or the next start makes a key "
            "that your auditors do not know"
        )
    return key_file.ensure()


@keys.command()
@config_option
def rotate() -> None:
    """Replace the key. The old one signs its handover and is destroyed."""
    home = Home.from_environment()
    if not concerns(home):
        raise WardstreamError("WARDSTREAM_URL names another service: run this where its key is")
    key_file = KeyFile(home)
    click.echo(key_file.rotate().key.verifier)
    copy = (
        f" Copy {key_file.path} to every decide worker that does not share it." * current_config().uses_kafka
    )
    click.echo(
        f"It signs from now on, with no restart. An older verifier key still verifies.{copy}",
        err=True,
    )
