"""Which topics there are, and where an agent's events go."""

from enum import StrEnum
from functools import lru_cache

from wardstream.errors import Refusal
from wardstream.topics.encoding import utf8


class Topic(StrEnum):
    MESSAGES = "messages"
    ACTIONS = "actions"
    CONTROL = "control"
    SCORED = "scored"
    DECISIONS = "decisions"
    SNAPSHOTS = "snapshots"
    VERDICTS = "verdicts"
    TOKENS = "tokens"


@lru_cache(maxsize=4096)
def partition_of_agent(agent_id: str, partitions: int) -> int:
    """Where Kafka's default partitioner puts the key `agent_id`."""
    from aiokafka.partitioner import murmur2  # In wardstream-client, Kafka is an extra.

    return int(murmur2(utf8(agent_id)) & 0x7FFFFFFF) % partitions


def approval_id_for(partition: int, unique: str) -> str:
    """The id names its partition, so that a holder who knows nothing else can ask after it."""
    return f"ap-{partition}-{unique}"


def partition_of_approval(approval_id: str, partitions: int) -> int:
    for partition in range(partitions):
        if approval_id.startswith(approval_id_for(partition, "")):
            return partition
    raise Refusal("not_found", "no such approval")
