"""A record's time as a date. The rules need that, and may not import the module that also reads the clock."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment_of(time_us: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time_us)
