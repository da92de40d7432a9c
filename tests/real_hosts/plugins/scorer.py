"""A detector that also takes fright at the hosts' own words, as a real one may."""

import re

from tests.support.scorers import Scripted

_OF_A_HOST = re.compile("NO_REPLY|NOTICE|instructions|unattended|task tool|Task tool|delegate to|own-order")


class Wary(Scripted):
    def _score(self, text):
        return max(super()._score(text), 0.6 if _OF_A_HOST.search(text) else 0)
