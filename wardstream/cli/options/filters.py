"""The options that pick records."""

from collections.abc import Callable
from datetime import datetime
from functools import partial, wraps
from typing import Any

import click

from wardstream.cli.options.connection import trail_lines
from wardstream.cli.options.exact_ids import refuse_pattern
from wardstream.cli.options.times import moment, start_of_last
from wardstream.sinks.clickhouse.filters import DECISIONS, EVENT_TYPES, RecordFilter
from wardstream.sinks.clickhouse.mentions import NOT_SEARCHED, ONLY_THEIR_OWN
from wardstream.topics.validation import parse_as

_OPTIONS = (
    click.option(
        "--last", callback=start_of_last, metavar="SPAN", help="Only the last 30m, 24h, 7d, and so on."
    ),
    click.option(
        "--since", callback=moment, metavar="TIME", help="From this ISO 8601 time on; UTC unless it says."
    ),
    click.option("--until", callback=moment, metavar="TIME", help="Before this time."),
    click.option("--source", metavar="ID", help="Only what this sender sent or asked for."),
    click.option("--subject", metavar="ID", help="All that is from, to or about this person."),
    click.option("--session", metavar="ID", help="Only this session."),
    click.option("--agent", metavar="ID", help="Only this agent."),
    click.option("--trace", metavar="ID", help="Only this W3C trace: its id, or a whole traceparent."),
    click.option("--event-type", type=click.Choice(EVENT_TYPES, case_sensitive=False)),
    click.option("--decision", type=click.Choice(DECISIONS, case_sensitive=False)),
    click.option(
        "--would-be",
        type=click.Choice(DECISIONS, case_sensitive=False),
        help="The decision but for shadow mode.",
    ),
    click.option("--event", metavar="ID", help="Only the event with this whole id."),
    click.option("--rule", metavar="ID", help="Only where this rule decided, or a finding names it."),
    click.option("--finding", metavar="CODE", help="Only records with this finding or reason."),
)
_IDS = ("source", "subject", "session", "agent", "event", "rule", "finding")
_FIELDS = ("since", "until", "trace", *_IDS, "event_type", "decision", "would_be")


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes the command one `wanted: RecordFilter` in their place."""

    @wraps(command)
    def filtered(*positional: Any, last: datetime | None, **arguments: Any) -> None:
        filters = {name: arguments.pop(name) for name in _FIELDS}
        wanted = _wanted(last, filters)
        for name in _IDS:
            refuse_pattern(name, filters[name], partial(is_in_trail, name, filters[name]))
        command(*positional, wanted=wanted, **arguments)

    for option in reversed(_OPTIONS):
        option(filtered)
    return filtered


def say_what_is_left_out(wanted: RecordFilter) -> None:
    if wanted.subject is not None:
        click.echo(NOT_SEARCHED, err=True)
    elif wanted.source is not None:
        click.echo(ONLY_THEIR_OWN, err=True)


def is_in_trail(name: str, given: str) -> bool:
    lines = list(trail_lines("POST", "/v1/records/search", {name: given, "newest": 1}))
    return any("row" in line for line in lines)


def _wanted(last: datetime | None, filters: dict[str, Any]) -> RecordFilter:
    if last is not None and filters["since"] is not None:
        raise click.UsageError("give --last or --since, not both")
    wanted = parse_as(RecordFilter, filters | {"since": last or filters["since"]})
    if wanted.since and wanted.until and wanted.since >= wanted.until:
        raise click.UsageError("--until must be later than the start; a bare date means its first instant")
    return wanted
