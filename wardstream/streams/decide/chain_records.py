"""The records that are about a chain and no verdict: what each holds, and when one is due."""

from collections.abc import Sequence
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.exports import manifest_statement
from wardstream.ledger.keys import Keyring
from wardstream.ledger.notes import SigningKey
from wardstream.ledger.records import (
    CHECKPOINT,
    ERASURE,
    FRESH_START,
    KEY_CHANGE,
    KEY_REVOCATION,
    POLICY,
    Head,
)
from wardstream.policy.document import parse_policy
from wardstream.policy.senders.ids import sender_digest
from wardstream.streams.decide.clock import DAY_US
from wardstream.streams.decide.partition import FORMAT_1_RETENTION_DAYS, Partition
from wardstream.topics.encoding import Json, json_digest
from wardstream.topics.requests import EraseRequest, ExportRequest, PolicyRequest

CHECKPOINT_AFTER_US = 30 * 1_000_000
IDLE_CHECKPOINT_AFTER_US = 59 * 60 * 1_000_000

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
    parts, current = policy_record(request), partition.revision
    if current is not None and request.revision <= current.number:
        if (request.revision, parts.fields["policy_digest"]) == (current.number, current.meaning):
            return None
        raise Refusal(
            "stale_policy", f"revision {request.revision} is not above revision {current.number}, which stays"
        )
    return parts


def policy_record(request: PolicyRequest) -> Parts:
    document = parse_policy(request.document).model_dump()
    fields = {"kind": POLICY, "policy_revision": request.revision, "policy_digest": json_digest(document)}
    return Parts(
        fields, {"v": 2, "policy": document, **_explained(f"Revision {request.revision} is in force.")}
    )


def is_checkpoint_due(partition: Partition, since_us: int, *, is_wanted: bool) -> bool:
    """`since_us` is how long ago the last one was signed. An idle chain's shows that nothing is missing."""
    if partition.head.seq == partition.status.checkpoint_seq and partition.status.checkpoint is not None:
        return since_us >= IDLE_CHECKPOINT_AFTER_US
    return is_wanted or since_us >= CHECKPOINT_AFTER_US


def checkpoint(partition: Partition, key: SigningKey) -> Parts:
    """Only for a partition whose every record is durable: a signature cannot be taken back if a write is void."""
    head, tree = partition.head, partition.tree
    note = Checkpoint(head.log_id, head.chain, tree.size, tree.root()).signed_by(key)
    return Parts({"kind": CHECKPOINT, "checkpoint": note}, {})


def key_change(keyring: Keyring) -> Parts:
    fields = {"kind": KEY_CHANGE, "key": str(keyring.key.verifier), "successions": list(keyring.successions)}
    return Parts(fields, _explained("This key signs the checkpoints that follow."))


def key_revocation(keys: Sequence[str]) -> Parts:
    explanation = "These retired keys are not to be trusted, nor any that they hand over to."
    return Parts({"kind": KEY_REVOCATION, "revoked": list(keys)}, _explained(explanation))


def snapshot(binding: Json, partition: Partition, key: SigningKey | None) -> Parts:
    """A checkpoint carries a snapshot's hash, where the writer can sign one."""
    fields, content = checkpoint(partition, key) if key else Parts({"kind": "snapshot"}, {})
    return Parts(fields | {"snapshot": binding}, content)


def log_recovery() -> Parts:
    return Parts({"kind": "log_recovery"}, _explained("The log takes writes again, after a failure."))


def clock_step(back_us: int) -> Parts:
    explanation = f"The clock is {back_us / 1e6:,.0f} s behind its reading for the record before."
    return Parts({"kind": "clock_step"}, _explained(explanation))


def fresh_start(losses: Sequence[str], replaced: Sequence[str], ends: Sequence[Head], reason: str) -> Parts:
    """`ends` are where the archive has the replaced logs end, which nothing else would vouch for."""
    fields: Json = {"kind": FRESH_START, "reasons": list(losses), "replaces": list(replaced)}
    fields["archived"] = [dict(zip(Head._fields, end[:4], strict=False)) for end in ends]
    return Parts(
        fields, {"description": reason, **_explained("An operator chose to go on without lost state.")}
    )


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
        and request.salt is not None
        and sender_digest(request.salt, source_id) == request.source_digest
    }


def requested_erasure(request: EraseRequest, tags: list[str]) -> Parts | None:
    """None when there is nothing to erase."""
    if not (tags or request.sessions or request.calls_in or request.results_in):
        return None
    of_sessions = {"sessions": request.sessions, "calls_in": request.calls_in}
    erases = {"subjects": tags} | {name: values for name, values in of_sessions.items() if values}
    if tags:
        explanation = "A sender is erased, with the calls and results of their sessions."
    else:
        explanation = (
            "A session is erased."
            if request.sessions
            else "Calls and results of a sender's sessions are erased."
        )
    content = {"description": request.reason, "results_in": request.results_in}
    return Parts(
        {"kind": ERASURE, "reasons": ["request"], "erases": erases},
        content | _explained(explanation, subjects=tags),
    )


def retention_erasure(partition: Partition, now_us: int, days_in_file: int | None) -> Parts | None:
    """As soon as anything is surely too old, and from then on daily, since each one rewrites part of the archive."""
    revision, status = partition.revision, partition.status
    if revision is None:
        return None
    is_confirmed = revision.is_retention_unsure and days_in_file == FORMAT_1_RETENTION_DAYS
    if (days := days_in_file if is_confirmed else revision.policy.audit.retention_days) is None:
        return None
    older_than_us = partition.clock.after_reading(now_us).at_least_us - days * DAY_US
    if older_than_us <= status.retained_from_us + DAY_US * status.has_expired_any:
        return None
    before_us = max([older_than_us, *(held for real, held in status.held_times if real <= older_than_us)])
    fields = {"kind": ERASURE, "reasons": ["retention"], "erases": {"before_us": before_us}}
    explained = _explained(f"Content older than audit.retention_days ({days}) is erased.")
    return Parts(fields, {"older_than_us": older_than_us, **explained})
