"""verify: whether the trail, or an export of it, is as it was written."""

from collections.abc import Sequence
from pathlib import Path

import click

from wardstream.cli.options.auditor_files import GivenKeys, read_keys, read_receipts, since_checkpoint_option
from wardstream.cli.options.config import config_option
from wardstream.cli.options.output_paths import OutputPath
from wardstream.cli.output.terminal import counted, progress_bar
from wardstream.errors import WardstreamError
from wardstream.ledger.notes import Note, VerifierKey
from wardstream.ledger.offline import ExportCheck
from wardstream.ledger.receipts import KeptVerdict


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--key",
    "keys",
    multiple=True,
    metavar="KEY",
    callback=read_keys,
    help="The verifier key, or a file of them. An export needs it. "
    "A key's successors count too, unless it is given as revoked:KEY.",
)
@since_checkpoint_option("Prove that the trail extends")
@click.option(
    "--receipt",
    "receipts",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    callback=read_receipts,
    help="Prove that the verdicts in this JSON file are in the trail, unchanged.",
)
@click.option(
    "--save-proof",
    type=OutputPath(),
    help="Write one receipt's proof as a C2SP tlog-proof, for other tools.",
)
@click.option("--other-logs", is_flag=True, help="Accept chains of other deployments, by their links alone.")
@config_option
def verify(
    folder: Path | None,
    keys: GivenKeys,
    kept: Sequence[Note],
    receipts: Sequence[KeptVerdict],
    save_proof: Path | None,
    other_logs: bool,
) -> None:
    """Check an export in FOLDER, or else every hash, link, column and checkpoint of the live trail.

    Exits 1 and names the first bad record if anything was changed.
    """
    if save_proof is not None and (folder is not None or len(receipts) != 1):
        raise click.UsageError("--save-proof needs the live trail and exactly one verdict in --receipt")
    if folder is None:
        from wardstream.cli import live_trail

        if kept or not receipts:
            live_trail.verify_records(keys, other_logs=other_logs)
        erased = live_trail.verify_kept(keys, kept, receipts, save_proof) if kept or receipts else 0
    elif not keys.trusted:
        raise click.UsageError("an export is verified against --key, which `wardstream keys show` prints")
    else:
        check = check_export(folder, keys, kept, receipts)
        _report(check, keys.trusted)
        erased = sum(record is not None and record.is_erased for record in check.receipted.values())
    if kept:
        click.echo(f"It extends the {counted(len(kept), 'kept checkpoint')}.")
    if receipts:
        in_part = f" The content of {erased:,} is gone, so only the header was compared." * bool(erased)
        click.echo(f"The trail holds the {counted(len(receipts), 'verdict')}, unchanged.{in_part}")


def check_export(
    folder: Path, keys: GivenKeys, kept: Sequence[Note], receipts: Sequence[KeptVerdict] = ()
) -> ExportCheck:
    with progress_bar() as progress:
        task = progress.add_task("Verifying", total=None)
        try:
            return ExportCheck.run(
                folder,
                keys.trusted,
                revoked=keys.revoked,
                kept=kept,
                receipts=receipts,
                on_progress=lambda done, total: progress.update(task, completed=done, total=total),
            )
        except WardstreamError as error:
            raise WardstreamError(f"the export does not verify: {error}") from None


def _report(check: ExportCheck, keys: Sequence[VerifierKey]) -> None:
    erased = sum(audit.erased for audit in check.audits)
    records, chains = counted(check.manifest.records, "record"), counted(len(check.audits), "chain")
    click.echo(
        f"Verified {records} in {chains}" + f", {erased:,} with content erased on record" * bool(erased) + "."
    )
    if check.manifest.filter:
        click.echo(
            "It is filtered: this proves that these records are in the trail, not that no others match."
        )
    else:
        click.echo("It is the whole trail up to its checkpoints.")
    if check.signer not in keys:
        click.echo(f"It is signed by a successor of the key given: {check.signer}")
