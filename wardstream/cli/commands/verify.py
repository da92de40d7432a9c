"""verify: whether the trail, or an export of it, is as it was written."""

from collections.abc import Sequence
from pathlib import Path

import click

from wardstream.cli.options.auditor_files import read_keys, read_receipts, since_checkpoint_option
from wardstream.cli.options.config import config_option
from wardstream.cli.options.export_places import EXISTING_EXPORT, ExportPlace, cover_of, on_disk
from wardstream.cli.options.output_paths import OutputPath
from wardstream.cli.output.streamed import with_progress
from wardstream.cli.output.terminal import counted, progress_bar
from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.ledger.exports import FILES, NO_CONTENT
from wardstream.ledger.keys import GivenKeys
from wardstream.ledger.notes import Note, VerifierKey
from wardstream.ledger.offline import ExportCheck
from wardstream.ledger.receipts import KeptVerdict
from wardstream.ledger.series import SeriesCheck
from wardstream.topics.encoding import Json


@click.command()
@click.argument("folders", nargs=-1, type=EXISTING_EXPORT, metavar="[FOLDER]...")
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
    folders: Sequence[ExportPlace],
    keys: GivenKeys,
    kept: Sequence[Note],
    receipts: Sequence[KeptVerdict],
    save_proof: Path | None,
    other_logs: bool,
) -> None:
    """Check an export in FOLDER, or else every hash, link, column and checkpoint of the live trail.

    Several folders are a series, made with `export --after`, which must have no gap. One may be s3://BUCKET/PREFIX.

    Exits 1 and names the first bad record if anything was changed.
    """
    if save_proof is not None and (folders or len(receipts) != 1):
        raise click.UsageError("--save-proof needs the live trail and exactly one verdict in --receipt")
    if not folders:
        erased = _verify_live(keys, kept, receipts, save_proof, other_logs=other_logs)
    elif not keys.trusted:
        raise click.UsageError("an export is verified against --key, which `wardstream keys show` prints")
    else:
        checks = check_exports(folders, keys, kept, receipts)
        _report(checks, keys.trusted)
        erased = sum(
            one is not None and one.is_erased for check in checks for one in check.receipted.values()
        )
    if kept:
        click.echo(f"It extends the {counted(len(kept), 'kept checkpoint')}.")
    if receipts:
        in_part = f" The content of {erased:,} is gone, so only the header was compared." * bool(erased)
        click.echo(f"The trail holds the {counted(len(receipts), 'verdict')}, unchanged.{in_part}")


def _verify_live(
    keys: GivenKeys,
    kept: Sequence[Note],
    receipts: Sequence[KeptVerdict],
    save_proof: Path | None,
    *,
    other_logs: bool,
) -> int:
    """Returns how many of the receipts' records are erased."""
    # An export is verified without the HTTP client.
    from wardstream.cli.options.connection import trail_lines
    from wardstream.trail.live import Ask, verify_kept, verify_records

    def asking(doing: str) -> Ask:
        return lambda *request: with_progress(doing, trail_lines(*request))

    if kept or not receipts:
        _report_live(verify_records(asking("Verifying"), keys, other_logs=other_logs))
    proved = verify_kept(asking("Proving"), keys, kept, receipts) if kept or receipts else []
    if save_proof is not None:
        write_private(save_proof, proved[0].tlog_proof)
    return sum(one.record.is_erased for one in proved)


def _report_live(verified: Json) -> None:
    erased = f", {verified['erased']:,} with content erased on record" * bool(verified["erased"])
    click.echo(
        f"Verified {counted(verified['records'], 'record')} in {counted(verified['chains'], 'chain')}{erased}."
    )
    if verified["checkpoints"]:
        unsigned = f"; the newest {counted(verified['unsigned'], 'record')} will be under the next"
        checkpoints = counted(verified["checkpoints"], "signed checkpoint")
        click.echo(f"They match {checkpoints}{unsigned * bool(verified['unsigned'])}.")
    if verified["fresh_starts"]:
        click.echo(
            "Warning: an operator went on without lost state; `wardstream logs --event-type fresh_start` says when.",
            err=True,
        )
    for key in verified["unvouched_keys"]:
        click.echo(f"Warning: the key {key} took over with no handover from the one before it.", err=True)


def check_exports(
    places: Sequence[ExportPlace], keys: GivenKeys, kept: Sequence[Note], receipts: Sequence[KeptVerdict] = ()
) -> list[ExportCheck]:
    """One, or a series in any order."""
    series, is_alone = SeriesCheck(keys, kept, receipts), len(places) == 1
    ordered = places if is_alone else sorted(places, key=lambda place: cover_of(place).records_before)
    with progress_bar() as progress:
        task = progress.add_task("Verifying", total=None)

        def show(done: int, total: int) -> None:
            progress.update(task, completed=done, total=total)

        for number, place in enumerate(ordered, start=1):
            with on_disk(place, FILES) as folder:
                try:
                    series.add(folder, show, is_last=number == len(ordered))
                except WardstreamError as error:
                    which = "the export" if is_alone else place
                    raise WardstreamError(f"{which} does not verify: {error}") from None
    return series.checks


def _report(checks: Sequence[ExportCheck], keys: Sequence[VerifierKey]) -> None:
    first, last = checks[0].manifest, checks[-1]
    erased = sum(audit.erased for check in checks for audit in check.audits)
    records = counted(sum(check.manifest.records for check in checks), "record")
    chains = counted(len(last.audits), "chain")
    click.echo(
        f"Verified {records} in {chains}" + f", {erased:,} with content erased on record" * bool(erased) + "."
    )
    if len(checks) > 1:
        click.echo(f"The {len(checks)} exports have no gap. The last was made at {last.manifest.created}.")
    if first.after:
        before = counted(sum(one.size for one in first.after.sizes), "record")
        click.echo(
            f"It follows an earlier export, which was not given, so the first {before} are not checked."
        )
    if first.filter:
        click.echo(
            "It is filtered: this proves that these records are in the trail, not that no others match."
        )
    elif not first.after:
        click.echo("It is the whole trail up to its checkpoints.")
    if any(check.manifest.no_content for check in checks):
        click.echo(NO_CONTENT)
    if last.signer not in keys:
        click.echo(f"It is signed by a successor of the key given: {last.signer}")
