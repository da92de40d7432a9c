"""Reading a streamed answer about the trail. It ends with a closing line, which a cut one lacks."""

from collections import deque
from collections.abc import Iterable

from wardstream.errors import WardstreamError
from wardstream.topics.encoding import Json


class NoTrail(WardstreamError):
    """Nothing has run in this home yet."""


def closing_line(lines: Iterable[Json], name: str) -> Json:
    last = deque(lines, maxlen=1)
    if not last or name not in last[0]:
        raise WardstreamError("the service's answer was cut short")
    closing: Json = last[0][name]
    return closing
