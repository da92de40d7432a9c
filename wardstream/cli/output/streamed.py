"""A streamed answer, as a command shows it."""

from collections.abc import Iterable, Iterator

from wardstream.cli.output.terminal import progress_bar
from wardstream.topics.encoding import Json


def with_progress(doing: str, lines: Iterable[Json]) -> Iterator[Json]:
    """Its lines, with those of `progress` shown as a bar instead."""
    with progress_bar() as progress:
        task = progress.add_task(doing, total=None)
        for line in lines:
            if "progress" in line:
                progress.update(task, completed=line["progress"]["records"], total=line["progress"]["total"])
            else:
                yield line
