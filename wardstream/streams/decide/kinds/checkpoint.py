"""A signature over every record so far."""

from wardstream.errors import Refusal
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.notes import SigningKey
from wardstream.ledger.records import shown_time
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import CHECKPOINT

CHECKPOINT_AFTER_US = 30 * 1_000_000
IDLE_CHECKPOINT_AFTER_US = 59 * 60 * 1_000_000

NO_KEY = Refusal(
    "no_signing_key",
    "the decide stage lacks this trail's current signing key: copy keys/signing.json into each worker's home",
)


def is_checkpoint_due(partition: Partition, since_us: int, *, is_wanted: bool) -> bool:
    """`since_us` is how long ago the last one was signed. An idle chain's shows that nothing is missing."""
    if partition.head.seq == partition.status.checkpoint_seq and partition.status.checkpoint is not None:
        return since_us >= IDLE_CHECKPOINT_AFTER_US
    return is_wanted or since_us >= CHECKPOINT_AFTER_US


def checkpoint_body(partition: Partition, key: SigningKey) -> Body:
    """Only for a partition whose every record is durable: a signature cannot be taken back if a write is void."""
    head, tree = partition.head, partition.tree
    note = Checkpoint(head.log_id, head.chain, tree.size, tree.root()).signed_by(key)
    return Body(Header(kind=CHECKPOINT, checkpoint=note), Content())


def snapshot_body(binding: Json, partition: Partition, key: SigningKey | None) -> Body:
    """A checkpoint carries a snapshot's hash, where the writer can sign one."""
    body = checkpoint_body(partition, key) if key else Body(Header(kind="snapshot"), Content())
    body.header.snapshot = binding
    return body


def _fold(partition: Partition, body: Body) -> None:
    header, status = body.header, partition.status
    status.checkpoint, status.checkpoint_seq = header.checkpoint, header.seq
    status.checkpoint_us = shown_time(vars(header))


RULES = ChainRules(_fold)
