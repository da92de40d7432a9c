"""Cutting injections out of a text, and scanning what is left.

`layout` says where a cut may fall, `locating` finds the sentences to blame, `widening` adds what goes with them, and
`rounds` repeats that until the remainder is clean or the work is spent.
"""

from wardstream.classifier.cutting.rounds import LOWEST_SCORE, cut

__all__ = ["LOWEST_SCORE", "cut"]
