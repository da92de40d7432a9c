"""Limits on one analysis. They count work, not time, so that a replay gives the same answer."""

from wardstream.errors import WardstreamError

MAX_STEPS = 60_000
MAX_CHARACTERS = 12 * 2**20
MAX_DEPTH = 48


class Unparsable(WardstreamError):
    """The text is not a shell command that can be read with certainty."""


class TooComplex(WardstreamError):
    """Following the command would take more work than one analysis may."""


class Budget:
    """Counts steps and characters; used as a context manager, it counts one level of nesting."""

    def __init__(self, share: int = 1) -> None:
        self._steps = MAX_STEPS * share
        self._characters = MAX_CHARACTERS
        self._depth = 0

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        self._steps -= steps
        self._characters -= characters
        if self._steps < 0 or self._characters < 0:
            raise TooComplex("the command is too long")

    def __enter__(self) -> None:
        if self._depth >= MAX_DEPTH:
            raise TooComplex("the command is nested too deeply")
        self._depth += 1

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
