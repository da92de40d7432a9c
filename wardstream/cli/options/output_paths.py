"""The type of every option that names a place to write to."""

import os
from pathlib import Path
from typing import Any

import click


class OutputPath(click.Path):
    def __init__(self, *, is_folder: bool = False) -> None:
        super().__init__(file_okay=not is_folder, dir_okay=is_folder, path_type=Path)

    def convert(
        self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None
    ) -> Any:
        # As a path, s3://bucket/x is a local folder named "s3:". The rest is not shown: it may hold a password.
        if (start := os.fspath(value).partition("/")[0]).endswith(":"):
            self.fail(
                f"{start}// is a URL, and only a local path can be written; write there, then upload",
                param,
                ctx,
            )
        return super().convert(value, param, ctx)
