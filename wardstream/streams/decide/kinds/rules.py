"""What a kind's module gives the decide stage."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wardstream.ledger.notes import SigningKey
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body


class ChainRules(NamedTuple):
    fold: Callable[[Partition, Body], None] | None = None
    """What such a record does to the state."""
    answer: Callable[[Any, Partition, SigningKey | None], Sequence[Body]] | None = None
    """The records for a request, its own last, or none if it changes nothing. It may raise a `Refusal`."""
