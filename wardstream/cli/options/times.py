"""Times and spans as options."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import click

_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*([smhdw])")
_LONGEST = timedelta(days=3650)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def start_of_last(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    if match := _DURATION.fullmatch(text.strip().lower()):
        with suppress(OverflowError):
            return datetime.now(UTC) - timedelta(**{_UNITS[match[2]]: float(match[1])})
    raise click.BadParameter("give a number and s, m, h, d or w, such as 24h")


def seconds(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if match := _DURATION.fullmatch(text.strip().lower()):
        with suppress(OverflowError):
            if (span := timedelta(**{_UNITS[match[2]]: float(match[1])})) <= _LONGEST:
                return math.ceil(span.total_seconds())
    raise click.BadParameter(f"give a number and s, m, h, d or w, such as 90d, of at most {_LONGEST.days}d")


def moment(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        parsed = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise click.BadParameter(
            "give an ISO 8601 date or time, such as 2026-03-01 or 2026-03-01T14:30+01:00"
        ) from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
