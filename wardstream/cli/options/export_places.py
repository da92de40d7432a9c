"""Where an export is, or is to go: a folder, or a prefix in object storage."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from wardstream.errors import WardstreamError
from wardstream.ledger.series import COVER_FILES, Cover
from wardstream.sinks.s3 import SCHEME, S3Folder

ExportPlace = Path | S3Folder


class ExportPlaceType(click.ParamType):
    name = "folder"

    def __init__(self, local: click.Path) -> None:
        self._local = local

    def convert(
        self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None
    ) -> ExportPlace:
        if not os.fspath(value).startswith(SCHEME):
            return Path(os.fsdecode(self._local.convert(value, param, ctx)))
        try:
            return S3Folder(os.fspath(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


EXISTING_EXPORT = ExportPlaceType(click.Path(exists=True, file_okay=False))


@contextmanager
def on_disk(place: ExportPlace, names: Sequence[str]) -> Iterator[Path]:
    if isinstance(place, Path):
        yield place
        return
    with tempfile.TemporaryDirectory(prefix="wardstream-") as folder:
        place.download(names, Path(folder))
        yield Path(folder)


def cover_of(place: ExportPlace) -> Cover:
    with on_disk(place, COVER_FILES) as folder:
        try:
            return Cover.of(folder)
        except WardstreamError as error:
            raise WardstreamError(f"{place} is not a whole export: {error}") from None
