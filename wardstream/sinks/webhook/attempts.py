"""What a receiver's answer means, and how long to wait after it."""

import random
from http import HTTPStatus
from typing import NamedTuple

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 300.0
JITTER = 0.25
TRIES_ON_A_CRASH = 4

# These speak of the address, the credentials or the moment, and never of one alert.
_NOT_ABOUT_THE_ALERT = frozenset({401, 404, 405, 407, 408, 410, 421, 425, 429})


class Attempt(NamedTuple):
    status: int | None
    """None if no answer came."""
    cause: str
    retry_after: float = 0

    @property
    def is_accepted(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def is_gone(self) -> bool:
        """The receiver wants no more alerts at this URL."""
        return self.status == HTTPStatus.GONE

    @property
    def is_refused(self) -> bool:
        """Perhaps for good. But receivers also answer 400 or 403 to everything when the secret is wrong."""
        return (
            self.status is not None and 400 <= self.status < 500 and self.status not in _NOT_ABOUT_THE_ALERT
        )


def should_set_aside(attempt: Attempt, tries: int) -> bool:
    """Whether the fault may lie with this one alert, which must then not hold up the rest."""
    crashes = attempt.status == HTTPStatus.INTERNAL_SERVER_ERROR and tries >= TRIES_ON_A_CRASH
    return attempt.is_refused or crashes


def is_final(attempt: Attempt, *, others_accepted_since: bool) -> bool:
    """Only a receiver that takes other alerts has shown that it means this one."""
    return attempt.is_refused and others_accepted_since


def pause_after(attempt: Attempt, failures: int) -> float:
    doubled = FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 32)
    return min(max(doubled, attempt.retry_after), LONGEST_PAUSE_SECONDS)


def with_jitter(pause: float) -> float:
    """So that senders who failed together do not come back together. Never shorter, for `Retry-After`'s sake."""
    return pause * random.uniform(1, 1 + JITTER)
