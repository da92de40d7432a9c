"""Questions about a partition. They decide nothing, so they leave no record."""

from wardstream.errors import Refusal
from wardstream.ledger.checkpoints import Checkpoint
from wardstream.ledger.notes import SigningKey
from wardstream.policy.state.tables import Tables
from wardstream.streams.decide.endings import state_of
from wardstream.streams.decide.kinds.checkpoint import NO_KEY
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.repeats import age_fault
from wardstream.streams.decide.replies import ids_of
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event
from wardstream.topics.kinds import QUERIES
from wardstream.topics.requests import (
    ApprovalQuery,
    CheckpointRequest,
    EvidenceQuery,
    LeaseRequest,
    Ping,
    Request,
    TrailQuery,
)

# A checkpoint is written before the batch that asks for it, so what is left of that request is a question.
_QUERY_KINDS = frozenset((CheckpointRequest.kind, *(asked.request.kind for asked in QUERIES)))


def is_query(request: Request) -> bool:
    return request.kind in _QUERY_KINDS


def reply_to_query(event: Event, partition: Partition, now_us: int, key: SigningKey | None) -> Json:
    if isinstance(event.request, CheckpointRequest):
        if key is None:
            return ids_of(event) | {"error": NO_KEY.as_json()}
        # Signed again, since the key that closed them may have been retired.
        earlier = [Checkpoint.in_link(link).signed_by(key) for link in partition.status.continues]
        return ids_of(event) | chain_status(partition) | {"earlier": earlier}
    if isinstance(event.request, Ping) and age_fault(event, event.topic, partition, now_us):
        apart = f"{abs(event.sent_at - now_us / 1e6):,.0f} s"
        cause = f"events from here are refused: the decide stage's clock is {apart} from their sent_at"
        return ids_of(event) | {"error": Refusal("unavailable", cause).as_json()}
    return ids_of(event) | _answer(event.request, partition, now_us)


def _answer(request: Request, partition: Partition, now_us: int) -> Json:
    if isinstance(request, ApprovalQuery):
        return _approval(request.approval_id, partition.tables)
    if isinstance(request, LeaseRequest):
        return {"is_waiting": partition.leases.renew(request, partition.tables)}
    if isinstance(request, TrailQuery):
        return chain_status(partition)
    revision = partition.revision
    reply: Json = {
        "policy_revision": revision.number if revision else 0,
        "policy_digest": revision and revision.digest,
        "policy_meaning": revision and revision.meaning,
    }
    if revision and any(section.published_by for section in revision.policy.agents.values()):
        reply["has_team_sections"] = True
    if isinstance(request, EvidenceQuery):
        held = partition.tables.evidence.get((request.agent_id, request.scope))
        reply["governs_components"] = revision is not None and revision.policy.governs_components
        gates = revision.policy.risk_gates if revision else None
        reply["needs_advisories"] = bool(gates and gates.vulnerabilities)
        reply["evidence"] = held and {
            "digest": held.digest,
            "generation": held.generation,
            "age_seconds": max(now_us - held.received_us, 0) / 1e6,
        }
    return reply


def chain_status(partition: Partition) -> Json:
    head, status = partition.head, partition.status
    return {
        "log_id": head.log_id,
        "chain": head.chain,
        "records": head.seq + 1,
        "keys": status.keys,
        "successions": status.successions,
        "revoked": status.revoked,
        "signed_us": status.checkpoint_us,
        "checkpoint": status.checkpoint and {"size": status.checkpoint_seq, "note": status.checkpoint},
    }


def _approval(approval_id: str, tables: Tables) -> Json:
    agent_id = tables.agent_of_approval(approval_id)
    if agent_id is None:
        return {"error": Refusal("not_found", "no such approval").as_json()}
    return {"approval": state_of(agent_id, approval_id, tables.approvals[agent_id, approval_id]).model_dump()}
