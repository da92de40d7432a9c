"""What an auditor or an agent kept: keys, checkpoints and verdicts, as they saved them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from wardstream.errors import WardstreamError
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.keys import GivenKeys
from wardstream.ledger.notes import BadNote, Note, VerifierKey, parse_notes
from wardstream.ledger.receipts import KeptVerdict, parse_receipts

Item = TypeVar("Item")

REVOKED = "revoked:"
"""Before a key, in a list of them."""


def _read(path: Path, parse: Callable[[str], list[Item]]) -> list[Item]:
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise WardstreamError(f"{path} is not UTF-8: save it as UTF-8") from None
    except WardstreamError as error:
        raise WardstreamError(f"{path}: {error}") from None


def _keys(text: str) -> list[tuple[VerifierKey, bool]]:
    """Each with whether it is revoked."""
    return [
        (VerifierKey.parse(word.removeprefix(REVOKED)), word.startswith(REVOKED))
        for word in text.split() or [""]
    ]


def _checkpoints(text: str) -> list[Note]:
    # No line of a checkpoint has a blank at either end, so an editor's can go.
    notes = parse_notes("".join(f"{line.strip()}\n" for line in text.splitlines()))
    if not [Checkpoint.in_note(note) for note in notes]:
        raise BadNote("it holds no checkpoint")
    return notes


def read_keys(_: click.Context, __: click.Parameter, values: Sequence[str]) -> GivenKeys:
    keys = []
    for value in values:
        is_file = len(value) < 255 and Path(value).is_file()
        try:
            keys += _read(Path(value), _keys) if is_file else _keys(value)
        except BadNote as error:
            raise click.BadParameter(f"no such file, and {error}") from None
    given = GivenKeys(
        *([key for key, is_revoked in keys if is_revoked == wanted] for wanted in (False, True))
    )
    if given.revoked and not given.trusted:
        raise click.BadParameter("every key given is a revoked one")
    return given


def read_checkpoints(_: click.Context, __: click.Parameter, paths: Sequence[Path]) -> list[Note]:
    return [note for path in paths for note in _read(path, _checkpoints)]


def read_receipts(_: click.Context, __: click.Parameter, paths: Sequence[Path]) -> list[KeptVerdict]:
    return [receipt for path in paths for receipt in _read(path, parse_receipts)]


def since_checkpoint_option(purpose: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--since-checkpoint",
        "kept",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        multiple=True,
        callback=read_checkpoints,
        help=f"{purpose} the checkpoints in this file, such as an earlier export's checkpoints.txt.",
    )
