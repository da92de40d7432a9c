"""A property proves nothing about a case that its examples never reach, so it states how often they must."""

from collections import Counter
from functools import wraps

_counts = Counter()


def reached(outcome):
    _counts[outcome] += 1


def reaches(**at_least):
    """Goes above `given`. Set each floor well under the usual count, since examples differ between runs."""

    def decorate(test):
        @wraps(test)
        def counted(*arguments, **fixtures):
            _counts.clear()
            test(*arguments, **fixtures)
            rare = {name: _counts[name] for name, floor in at_least.items() if _counts[name] < floor}
            assert not rare, f"the examples reach too little: {rare}, where {at_least} is needed"

        return counted

    return decorate
