"""How far a chain believes its writers' clocks.

A clock that was set wrong looks just like a service that was stopped for a while. So a step is believed only once the
clock has stayed with it, and nothing that cannot be undone goes by a reading until then.
"""

from typing import NamedTuple

MINUTE_US = 60 * 1_000_000
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US

SKEW_US = 5 * MINUTE_US
STEP_US = HOUR_US + SKEW_US
"""A running service writes a checkpoint every hour, so a longer gap between two records is a step."""
LONGEST_DOUBT_US = 7 * DAY_US
LONGEST_CONFIRMING_GAP_US = 45 * DAY_US


class Clock(NamedTuple):
    last_us: int = 0
    believed_us: int = 0
    stepped_us: int = 0
    """The first reading after the step that is in doubt."""
    doubted_until_us: int = 0

    def after_reading(self, now_us: int) -> "Clock":
        gap = now_us - self.last_us
        is_in_doubt = now_us < self.doubted_until_us
        if not self.last_us or -SKEW_US <= gap <= STEP_US:
            return self._replace(last_us=now_us) if is_in_doubt else Clock(now_us, now_us)
        # A home that only commands use has nothing but steps, so each bears out the one before it.
        bears_out = 0 < gap <= LONGEST_CONFIRMING_GAP_US and not is_in_doubt
        believed_us = self.last_us if bears_out else self.believed_us
        ahead = now_us - believed_us
        if -SKEW_US <= ahead <= STEP_US:
            return Clock(now_us, now_us)
        if ahead < 0:
            until = now_us + min(-ahead, HOUR_US)
        elif gap < 0:
            until = now_us + min(ahead, LONGEST_DOUBT_US)
        else:
            until = max(self.doubted_until_us, now_us + min(gap, ahead, LONGEST_DOUBT_US))
        return Clock(now_us, believed_us, now_us, until)

    @property
    def at_least_us(self) -> int:
        """It is surely this late. Content is erased by this time."""
        return min(self.last_us, self.believed_us)

    @property
    def at_most_us(self) -> int:
        """It is surely no later. Records are shown at this time, so that a search of the last day finds them."""
        return max(self.last_us, self.believed_us)

    @property
    def settled_us(self) -> int:
        """As `at_least_us`, but a step is believed after an hour: by then the replay window has really passed."""
        return self.last_us if self.last_us - self.stepped_us >= HOUR_US else self.at_least_us
