"""The options that pick records."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any

import click

from wardstream.cli.times import moment, start_of_last
from wardstream.sinks.filters import DECISIONS, EVENT_TYPES, RecordFilter

_OPTIONS = (
    click.option(
        "--last", callback=start_of_last, metavar="SPAN", help="Only the last 30m, 24h, 7d, and so on."
    ),
    click.option(
        "--since", callback=moment, metavar="TIME", help="From this ISO 8601 time on; UTC unless it says."
    ),
    click.option("--until", callback=moment, metavar="TIME", help="Before this time."),
    click.option("--source", metavar="ID", help="Only this sender."),
    click.option("--session", metavar="ID", help="Only this session."),
    click.option("--agent", metavar="ID", help="Only this agent."),
    click.option("--event-type", type=click.Choice(EVENT_TYPES, case_sensitive=False)),
    click.option("--decision", type=click.Choice(DECISIONS, case_sensitive=False)),
    click.option(
        "--would-be",
        type=click.Choice(DECISIONS, case_sensitive=False),
        help="The decision but for shadow mode.",
    ),
)
_FIELDS = ("since", "until", "source", "session", "agent", "event_type", "decision", "would_be")


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes the command one `wanted: RecordFilter` in their place."""

    @wraps(command)
    def filtered(*positional: Any, last: datetime | None, **arguments: Any) -> None:
        filters = {name: arguments.pop(name) for name in _FIELDS}
        command(*positional, wanted=_wanted(last, filters), **arguments)

    for option in reversed(_OPTIONS):
        option(filtered)
    return filtered


def _wanted(last: datetime | None, filters: dict[str, Any]) -> RecordFilter:
    if last is not None and filters["since"] is not None:
        raise click.UsageError("give --last or --since, not both")
    wanted = RecordFilter.model_validate(filters | {"since": last or filters["since"]})
    if wanted.since and wanted.until and wanted.since >= wanted.until:
        raise click.UsageError("--until must be later than the start; a bare date means its first instant")
    return wanted
