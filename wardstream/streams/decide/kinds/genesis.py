"""A chain's first record."""

from wardstream.ledger.records import shown_time
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.kinds import GENESIS


def genesis_body(log_id: str, chain: int, chains: list[int]) -> Body:
    event_id = f"genesis-{log_id}-{chain}"
    return Body(Header(kind=GENESIS, event_id=event_id, chains=chains, binds_snapshots=True), Content())


def _fold(partition: Partition, body: Body) -> None:
    partition.status.checkpoint_us = partition.status.retained_from_us = shown_time(vars(body.header))
    partition.status.continues = list(body.header.continues)


RULES = ChainRules(_fold)
