"""An operator goes on without state that was lost."""

from collections.abc import Sequence

from wardstream.ledger.records import Head
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.kinds import FRESH_START


def fresh_start_body(
    losses: Sequence[str], replaced: Sequence[str], ends: Sequence[Head], reason: str
) -> Body:
    """`ends` are where the archive has the replaced logs end, which nothing else would vouch for."""
    archived = [dict(zip(Head._fields, end[:4], strict=False)) for end in ends]
    return Body(
        Header(kind=FRESH_START, reasons=list(losses), replaces=list(replaced), archived=archived),
        Content(description=reason, reply={"explanation": "An operator chose to go on without lost state."}),
    )


def _fold(partition: Partition, body: Body) -> None:
    partition.status.replaced_logs = [*partition.status.replaced_logs, *body.header.replaces]


RULES = ChainRules(_fold)
