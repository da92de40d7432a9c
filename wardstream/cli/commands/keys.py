"""keys: what signs the checkpoints and the exports."""

import click

from wardstream.cli.options.auditor_files import REVOKED
from wardstream.cli.options.config import config_option, current_config
from wardstream.cli.options.connection import call_as_operator, is_another_service_named
from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.keys import Keyring
from wardstream.ledger.log import WAY_BACK, LostState
from wardstream.ledger.notes import VerifierKey
from wardstream.streams.signing.notary import KeyFile


@click.group()
def keys() -> None:
    """The key that signs checkpoints and exports."""


@keys.command()
@click.option(
    "--all",
    "every",
    is_flag=True,
    help="Also the retired keys, oldest first, for older exports. Revoked ones say so.",
)
@click.option("--origin", help="Name the key after this first line of a checkpoint, as C2SP's tools expect.")
@config_option
def show(every: bool, origin: str | None) -> None:
    """Print the verifier key. It is public: hand it to your auditors."""
    home = Home.from_environment()
    if not is_another_service_named(home) and (keyring := _own_keyring(home)):
        verifiers, revoked = [*map(str, keyring.verifiers())], keyring.revoked
    else:
        status = call_as_operator("GET", "/v1/trail")
        verifiers, revoked = status["keys"], status["revoked"]
    if not verifiers:
        raise WardstreamError("nothing has been signed yet; try again in a minute")
    if origin is not None:
        verifiers, revoked = (
            [str(VerifierKey.parse(key).named(origin)) for key in listed] for listed in (verifiers, revoked)
        )
    lines = [*(key for key in verifiers if key not in revoked), *(REVOKED + key for key in revoked)]
    click.echo("\n".join(lines if every else verifiers[-1:]))


def _own_keyring(home: Home) -> Keyring | None:
    key_file = KeyFile(home)
    if (keyring := key_file.read()) or current_config().uses_kafka:
        return keyring
    if home.decision_log.exists() or home.binding.exists():
        raise LostState(f"the signing key {key_file.path} is missing: {WAY_BACK}")
    return key_file.ensure()


@keys.command()
@config_option
def rotate() -> None:
    """Replace the key. The old one signs its handover and is destroyed."""
    key_file = _own_key_file()
    click.echo(key_file.rotate().key.verifier)
    click.echo(
        f"It signs from now on, with no restart. An older verifier key still verifies.{_copy_advice(key_file)}",
        err=True,
    )


@keys.command()
@click.argument("key")
@config_option
def revoke(key: str) -> None:
    """Declare that a retired KEY may be in other hands. `keys show --all` lists the keys."""
    key_file, revoked = _own_key_file(), VerifierKey.parse(key.strip())
    own = _own_keyring(Home.from_environment())
    # A key that was lost left no handover, so only the trail knows it.
    if (
        not (own and revoked in own.verifiers())
        and str(revoked) not in call_as_operator("GET", "/v1/trail")["keys"]
    ):
        raise WardstreamError(
            "this trail has never had that key; `wardstream keys show --all` lists its keys"
        )
    key_file.revoke(revoked)
    click.echo(
        "Revoked. Exports made from now on refuse it, but a forger's would not say so: give your auditors "
        f"what `wardstream keys show --all` prints.{_copy_advice(key_file)}"
    )


def _own_key_file() -> KeyFile:
    home = Home.from_environment()
    if is_another_service_named(home):
        raise WardstreamError("WARDSTREAM_URL names another service: run this where its key is")
    return KeyFile(home)


def _copy_advice(key_file: KeyFile) -> str:
    return (
        f" Copy {key_file.path} to every decide worker that does not share it." * current_config().uses_kafka
    )
