"""export: a folder that an auditor can verify with nothing but a key."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click
import msgspec

from wardstream.cli.commands.verify import check_exports
from wardstream.cli.options.auditor_files import since_checkpoint_option
from wardstream.cli.options.config import config_option
from wardstream.cli.options.connection import trail_lines
from wardstream.cli.options.export_places import EXISTING_EXPORT, ExportPlace, ExportPlaceType, cover_of
from wardstream.cli.options.filters import filter_options, say_what_is_left_out
from wardstream.cli.options.output_paths import OutputPath
from wardstream.cli.output.sigterm import unwinding_on_sigterm
from wardstream.cli.output.streamed import with_progress
from wardstream.cli.output.terminal import counted
from wardstream.errors import WardstreamError
from wardstream.home import make_folder, sync_path
from wardstream.ledger.checkpoints import sizes_of
from wardstream.ledger.exports import FILES
from wardstream.ledger.keys import GivenKeys
from wardstream.ledger.notes import Note, VerifierKey
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.topics.encoding import Json
from wardstream.trail.answers import closing_line


@click.command()
@click.option(
    "--output",
    required=True,
    type=ExportPlaceType(OutputPath(is_folder=True)),
    help="A new or empty folder, or s3://BUCKET/PREFIX.",
)
@click.option(
    "--after",
    "earlier",
    type=EXISTING_EXPORT,
    metavar="EARLIER_EXPORT",
    help="Write only what is new since this export, under its filter, with the proof that it continues it.",
)
@click.option(
    "--no-content",
    is_flag=True,
    help="Only the headers: no text, argument or sender. The proofs still verify.",
)
@filter_options
@since_checkpoint_option("Add proofs that the trail extends")
@config_option
@unwinding_on_sigterm()
def export(
    output: ExportPlace,
    earlier: ExportPlace | None,
    wanted: RecordFilter,
    kept: Sequence[Note],
    no_content: bool,
) -> None:
    """Write records, proofs and a summary, up to a fresh checkpoint."""
    order = wanted.model_dump(mode="json", exclude_none=True)
    if earlier is not None:
        cover = cover_of(earlier)
        if order not in ({}, cover.manifest.filter):
            raise click.UsageError(f"a series has one filter: give none, and that of {earlier} is used")
        order = cover.manifest.filter | {"after": msgspec.to_builtins(cover.as_earlier)}
        kept, no_content = [*kept, *cover.notes], no_content or cover.manifest.no_content
    output = output.resolve() if isinstance(output, Path) else output
    with _published_at(output) as unfinished:
        lines = trail_lines("POST", "/v1/export", order | {"kept": sizes_of(kept), "no_content": no_content})
        key = closing_line(_written(with_progress("Exporting", lines), unfinished), "exported")["key"]
        try:
            (check,) = check_exports([unfinished], GivenKeys([VerifierKey.parse(key)], []), kept)
        except WardstreamError as error:
            raise WardstreamError(f"nothing is exported, because {error}; run `wardstream verify`") from None
    click.echo(f"Exported {counted(check.manifest.records, 'record')} to {output}. To verify it:")
    click.echo(f"  wardstream verify {shlex.join(str(one) for one in (earlier, output) if one)} --key {key}")
    say_what_is_left_out(wanted)


@contextmanager
def _published_at(output: ExportPlace) -> Iterator[Path]:
    """A folder whose files get their place only when they are whole and have verified."""
    if not isinstance(output, Path):
        output.check_unused()
        with tempfile.TemporaryDirectory(prefix="wardstream-") as folder:
            yield Path(folder)
            output.upload(Path(folder))
        return
    if output.exists() and (entry := min(output.iterdir(), default=None)):
        raise WardstreamError(f"{output} is not empty: it holds {entry.name}")
    unfinished = _scratch_folder(output)
    try:
        yield unfinished
        make_folder(output)
        for name in FILES:
            sync_path(unfinished / name)
            (unfinished / name).rename(output / name)
        sync_path(output)
    finally:
        shutil.rmtree(unfinished)


def _scratch_folder(output: Path) -> Path:
    try:
        with suppress(FileExistsError):  # A file in the way is named better by the next step.
            output.parent.mkdir(parents=True, exist_ok=True)
        return Path(
            tempfile.mkdtemp(dir=output if output.exists() else output.parent, prefix=f".{output.name}.")
        )
    except OSError as error:
        raise WardstreamError(f"cannot write {output}: {error.strerror}") from None


def _private(path: str, flags: int) -> int:
    """The folder may be one that everyone can read."""
    return os.open(path, flags, 0o600)


def _written(lines: Iterable[Json], folder: Path) -> Iterable[Json]:
    """The lines that are not pieces of a file."""
    with ExitStack() as stack:
        files = {name: stack.enter_context(open(folder / name, "wb", opener=_private)) for name in FILES}
        for line in lines:
            if "file" not in line:
                yield line
            elif line["file"] in files:
                files[line["file"]].write(line["text"].encode())
