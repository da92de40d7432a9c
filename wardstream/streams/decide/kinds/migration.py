"""A chain's last record, which names the log that goes on from it."""

from wardstream.ledger.log import LostState
from wardstream.streams.decide.bodies import explained
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Header
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import MIGRATION

UNFINISHED = "a migration to this decision log was cut short: run the same `wardstream migrate` again"


def migration_body(successor: Json) -> Body:
    explanation = f"This chain ends here. Log {successor['log_id']} goes on from it, on Kafka."
    return explained(Header(kind=MIGRATION, successor=successor), explanation)


def closed(successor: Json) -> LostState:
    return LostState(
        f"this decision log is closed, for a migration to kafka.topic_prefix {successor['topic_prefix']!r} with "
        f"{successor['partitions']} partitions: configure those, and run `wardstream migrate` if it has not ended"
    )


def _fold(partition: Partition, body: Body) -> None:
    partition.status.successor = body.header.successor


RULES = ChainRules(_fold)
