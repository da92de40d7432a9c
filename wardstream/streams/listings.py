"""The tables as rows for an operator. They are folded from the log, so they are what decides."""

import time
from collections.abc import Callable, Iterator

from wardstream.ledger.log import record_at
from wardstream.policy.document import EVERY_SENDER, Policy
from wardstream.policy.outcome import Moment, Recorded
from wardstream.policy.review import review
from wardstream.policy.state import Approval, Tables
from wardstream.sinks.queries import iso_time
from wardstream.streams.partition import Partition
from wardstream.streams.pipeline import Pipeline
from wardstream.topics.encoding import Json
from wardstream.topics.footprint import NOWHERE

_APPROVAL_FIELDS = ("session_id", "event_id", "source_id", "tool", "action_type", "risk", "is_asker_presumed")
_ERASED_REPLY: Json = {"explanation": "The call is past its retention, and erased.", "findings": []}


def _contacts(tables: Tables, policy: Policy) -> Iterator[Json]:
    for (agent_id, source_id), contact in tables.contacts.items():
        earned = "promoted" if contact.passed >= policy.trust.auto_promote_after else "new"
        is_owner = source_id in policy.trust.owners
        yield {
            "agent_id": agent_id,
            "source_id": source_id,
            "status": policy.trust.contacts.get(source_id) or ("owner" if is_owner else earned),
            "messages": contact.messages,
            "passed": contact.passed,
            "first_seen": iso_time(contact.first_seen_us),
            "last_seen": iso_time(contact.last_seen_us),
        }


def _sessions(tables: Tables, _: Policy) -> Iterator[Json]:
    # Every session that has had a verdict has origins; only one with something to note has a row of its own.
    for agent_id, session_id in {**tables.origins, **tables.sessions}:
        session = tables.session(agent_id, session_id)
        yield {
            "agent_id": agent_id,
            "session_id": session_id,
            "elevated_by": session.elevated_by,
            "mismatch_by": session.mismatch_by,
            "lowest_standing": session.lowest_standing,
            "used_tool": session.used_tool,
        }


def _learned_rules(tables: Tables, _: Policy) -> Iterator[Json]:
    for (agent_id, _key), rule in tables.rules.items():
        yield {
            "agent_id": agent_id,
            "rule_id": rule.rule_id,
            "source": "db",
            "action_type": rule.action_type,
            "tool": rule.tool,
            "check": rule.check,
            "destination": rule.destination,
            "scope": "everyone" if rule.every_sender else "sender" if rule.source_id else "owner",
            "source_id": rule.source_id,
            "created": iso_time(rule.created_us),
        }


def _static_rules(policy: Policy) -> Iterator[Json]:
    for index, rule in enumerate(policy.action_gating.static_rules):
        is_global = rule.source_scope == EVERY_SENDER
        yield {
            "agent_id": None,
            "rule_id": f"static_rules[{index}]",
            "source": "config",
            "action_type": rule.action_type,
            "tool": None,
            "check": None,
            "destination": None,
            "scope": "everyone" if is_global else "sender",
            "source_id": None if is_global else rule.source_scope,
            "created": None,
        }


_LISTINGS: dict[str, Callable[[Tables, Policy], Iterator[Json]]] = {
    "contacts": _contacts,
    "sessions": _sessions,
    "allowlist": _learned_rules,
}


async def list_rows(pipeline: Pipeline, name: str, agent_id: str | None) -> list[Json]:
    rows: list[Json] = []
    policy = Policy()
    for log in pipeline.logs:
        partition = await pipeline.partition(log.chain)
        policy = partition.revision.policy if partition.revision else policy
        rows += (
            row for row in _LISTINGS[name](partition.tables, policy) if agent_id in (None, row["agent_id"])
        )
    return [*_static_rules(policy), *rows] if name == "allowlist" else rows


async def pending_approvals(pipeline: Pipeline, agent_id: str | None) -> list[Json]:
    """Each with its call as recorded, the first to expire first."""
    rows = []
    for log in pipeline.logs:
        pending = (await pipeline.partition(log.chain)).tables.pending()
        wanted = [one for one in pending if agent_id in (None, one[0])]
        records = [await record_at(log, approval.offset) for _, _, approval in wanted]
        partition = await pipeline.partition(log.chain)
        for (agent, approval_id, approval), record in zip(wanted, records, strict=True):
            held = Recorded(record.header, record.content())
            rows.append(
                {"approval_id": approval_id, "agent_id": agent}
                | _held_call(approval, held)
                | {"changes": _changes(agent, approval, held, partition)}
            )
    return sorted(rows, key=lambda row: row["expires"])


def _held_call(approval: Approval, held: Recorded) -> Json:
    header, content = held
    return {
        **{name: getattr(approval, name) for name in _APPROVAL_FIELDS},
        **{name: content.get(name) for name in ("arguments", "description", "workspace", "cwd")},
        "channel": header.get("channel"),
        **{name: content.get("reply", _ERASED_REPLY)[name] for name in ("explanation", "findings")},
        "expires": iso_time(approval.expires_us),
    }


def _changes(agent_id: str, approval: Approval, held: Recorded, partition: Partition) -> list[Json]:
    """What an approval given now would meet."""
    policy = partition.revision.policy if partition.revision else Policy()
    moment = Moment(
        now_us=time.time_ns() // 1000,
        partition=partition.head.chain,
        unique="",
        offset=approval.offset,
        salt="",
        footprint=NOWHERE,
        held_calls={approval.offset: held},
    )
    return [one.model_dump() for one in review(agent_id, approval, partition.tables, policy, moment).changes]
