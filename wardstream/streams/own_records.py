"""The records that are about a chain and no verdict: what each holds, and when one is due."""

from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.exports import manifest_statement
from wardstream.ledger.keys import Keyring
from wardstream.ledger.notes import SigningKey
from wardstream.ledger.records import CHECKPOINT, ERASURE, KEY_CHANGE, POLICY
from wardstream.policy.document import parse_policy
from wardstream.policy.senders import sender_digest
from wardstream.streams.partition import Partition
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.requests import EraseRequest, ExportRequest, PolicyRequest

CHECKPOINT_AFTER_US = 30 * 1_000_000
IDLE_CHECKPOINT_AFTER_US = 59 * 60 * 1_000_000
DAY_US = 86_400 * 1_000_000

NO_KEY = Refusal(
    "no_signing_key",
    "the decide stage lacks this trail's current signing key: copy keys/signing.json into each worker's home",
)


class Parts(NamedTuple):
    fields: Json
    """For the header."""
    content: Json


def _explained(explanation: str, **more: object) -> Json:
    return {"reply": {"explanation": explanation, **more}}


def policy_revision(request: PolicyRequest, partition: Partition) -> Parts | None:
    """None when this very revision is in force already."""
    document = parse_policy(request.document).model_dump()
    digest = json_digest(document)
    current = partition.revision
    if current is not None and request.revision <= current.number:
        if (request.revision, digest) == (current.number, current.digest):
            return None
        raise Refusal(
            "stale_policy", f"revision {request.revision} is not above revision {current.number}, which stays"
        )
    fields = {"kind": POLICY, "policy_revision": request.revision, "policy_digest": digest}
    return Parts(fields, {"policy": document, **_explained(f"Revision {request.revision} is in force.")})


def is_checkpoint_due(partition: Partition, since_us: int, *, is_wanted: bool) -> bool:
    """`since_us` is how long ago the last one was signed. An idle chain's shows that nothing is missing."""
    if partition.head.seq == partition.seals.checkpoint_seq and partition.seals.checkpoint is not None:
        return since_us >= IDLE_CHECKPOINT_AFTER_US
    return is_wanted or since_us >= CHECKPOINT_AFTER_US


def checkpoint(partition: Partition, key: SigningKey, now_us: int) -> Parts:
    """Only for a partition whose every record is durable: a signature cannot be taken back if a write is void."""
    head, tree = partition.head, partition.tree
    note = key.sign(Checkpoint(head.log_id, head.chain, tree.size, tree.root()).text)
    return Parts({"kind": CHECKPOINT, "checkpoint": note}, {"clock_us": now_us})


def key_change(keyring: Keyring) -> Parts:
    fields = {"kind": KEY_CHANGE, "key": str(keyring.key.verifier), "successions": list(keyring.successions)}
    return Parts(fields, _explained("This key signs the checkpoints that follow."))


def export(request: ExportRequest, key: SigningKey | None) -> Parts:
    if key is None:
        raise NO_KEY
    signature = key.sign(manifest_statement(request.manifest_sha256))
    fields = {"kind": "export", "manifest_sha256": request.manifest_sha256}
    return Parts(fields, _explained("An export of the trail was signed.", signature=signature))


def senders_to_erase(request: EraseRequest, partition: Partition) -> dict[tuple[str, str], str]:
    """The subject's tag for each agent that knows the sender."""
    return {
        (agent_id, source_id): subject.tag
        for (agent_id, source_id), subject in partition.tables.subjects.items()
        if request.only_agent in (None, agent_id)
        and sender_digest(request.salt, source_id) == request.source_digest
    }


def requested_erasure(request: EraseRequest, tags: list[str]) -> Parts:
    fields = {"kind": ERASURE, "reasons": ["request"], "erases": {"subjects": tags}}
    return Parts(fields, {"description": request.reason, **_explained("A sender is erased.", subjects=tags)})


def retention_erasure(partition: Partition, now_us: int) -> Parts | None:
    """As soon as anything is too old, and from then on daily, since each one rewrites part of the archive."""
    if partition.revision is None:
        return None
    days, seals = partition.revision.policy.audit.retention_days, partition.seals
    before_us = now_us - days * DAY_US
    if before_us <= seals.retained_from_us + DAY_US * seals.has_expired_any:
        return None
    fields = {"kind": ERASURE, "reasons": ["retention"], "erases": {"before_us": before_us}}
    return Parts(fields, _explained(f"Content older than audit.retention_days ({days}) is erased."))
