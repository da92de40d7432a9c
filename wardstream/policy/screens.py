"""Sparing `re` a search that would find nothing. It tries each alternative at each character, and RE2 does not."""

import re2

SHORTEST_SCREENED = 128
"""RE2 lets go of the interpreter's lock, and for a shorter text that can cost more than it saves."""


class Screen:
    """Its pattern has to match wherever the real one does. RE2's `\\s` is the narrower, so it must not be used."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re2.compile(pattern.encode())

    def rules_out(self, text: str) -> bool:
        """Only of ASCII, since the two engines differ on other letters."""
        return len(text) >= SHORTEST_SCREENED and text.isascii() and not self._pattern.search(text.encode())
