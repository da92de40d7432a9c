"""Options that take one exact id. Rules take globs, so people try them here too."""

import re
from collections.abc import Callable

import click


def refuse_pattern(option: str, given: str | None, is_known: Callable[[], bool]) -> None:
    """An id may really have such a sign, and is then known."""
    if given and re.search(r"[*?]|\[.+\]", given) and not is_known():
        raise click.UsageError(
            f"nothing has the {option} {given!r}: --{option} takes one exact id, not a pattern"
        )
