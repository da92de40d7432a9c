"""The tables as rows for an operator. They are folded from the log, so they are what decides."""

import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from wardstream.ledger.log import record_at
from wardstream.policy.actions.profiles import BUILT_IN_PROFILES
from wardstream.policy.approvals.review import review
from wardstream.policy.document import EVERY_SENDER, Policy, StaticRule
from wardstream.policy.inference.shown import shown_tool
from wardstream.policy.outcome import Recorded, RuntimeInputs
from wardstream.policy.senders.trust import status_of
from wardstream.policy.state.rows import (
    Approval,
    Contact,
    LearnedRule,
    Offer,
    Receiver,
    RegisteredTool,
    Session,
)
from wardstream.sinks.clickhouse.pages import iso_time
from wardstream.streams.decide.partition import Partition
from wardstream.streams.listings.paging import Pace, Page, Rank, Selection
from wardstream.streams.pipeline import Pipeline
from wardstream.topics import limits
from wardstream.topics.agents import Agents, is_among
from wardstream.topics.encoding import Json
from wardstream.topics.footprint import NOWHERE

_APPROVAL_FIELDS = ("session_id", "event_id", "source_id", "tool", "action_type", "risk", "is_asker_presumed")
_RECEIVER_FIELDS = ("address", "covers", "action_type", "tool", "argument")
_ERASED_REPLY: Json = {"explanation": "The call is past its retention, and erased.", "findings": []}
_PLAIN_SESSION = Session()
_BEFORE_ANY_TIME = -(2**62)


@dataclass(frozen=True)
class Wanted:
    agents: Agents | None = None
    find: str = ""
    limit: int = limits.PAGE_ROWS
    cursor: str | None = None

    def has(self, agent_id: str, row_id: str) -> bool:
        if not is_among(agent_id, self.agents):
            return False
        return not self.find or self.finds(row_id) or self.finds(agent_id)

    def sections_of(self, policy: Policy) -> list[str]:
        """Those that are among the wanted agents', or that cover them."""
        over = policy.sections_over(self.agents.name) if self.agents else ()
        return [name for name in policy.agents if name in over or is_among(name, self.agents)]

    def finds(self, text: str) -> bool:
        # A URL cannot carry a lone surrogate, so one is looked for as its escape.
        return self.find.casefold() in text.encode(errors="backslashreplace").decode().casefold()


class Listings:
    """Each works on copies of the tables, since they change whenever it pauses. Their rows are immutable."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._pace = Pace()

    async def contacts(self, wanted: Wanted) -> Page:
        selection = Selection(wanted.limit, wanted.cursor)

        async def row_of(rank: Rank, contact: Contact) -> Json:
            return _contact(*rank[1:], contact, policy)

        async with self._pace.admission:
            async for partition in self._partitions():
                policy = _policy_of(partition)
                async for some in self._pace.slices(partition.tables.contacts.copy().items()):
                    selection.offer(((0, *key), contact) for key, contact in some if wanted.has(*key))
            return await selection.page(row_of, self._pace)

    async def sessions(
        self, wanted: Wanted, *, only_marked: bool = False, recent_first: bool = False
    ) -> Page:
        selection, marked = Selection(wanted.limit, wanted.cursor), 0

        async def row_of(rank: Rank, session: Session) -> Json:
            return _session(*rank[1:], session)

        async with self._pace.admission:
            async for partition in self._partitions():
                async for some in self._pace.slices(_sessions_in(partition)):
                    for key, session, changed_us in filter(None, some):
                        is_marked = session.marked_by is not None
                        if (is_marked or not only_marked) and wanted.has(*key):
                            marked += is_marked
                            order = _BEFORE_ANY_TIME * is_marked - changed_us if recent_first else 0
                            selection.offer([((order, *key), session)])
            page = await selection.page(row_of, self._pace)
        page.counts["marked"] = marked
        return page

    async def allowlist(self, wanted: Wanted) -> Page:
        selection = Selection(wanted.limit, wanted.cursor)

        async def row_of(rank: Rank, rule: LearnedRule | StaticRule) -> Json:
            return (
                _learned_rule(rank[1], rule)
                if isinstance(rule, LearnedRule)
                else _static_rule(*rank[1:], rule)
            )

        async with self._pace.admission:
            async for partition in self._partitions():
                policy = _policy_of(partition)
                async for some in self._pace.slices(partition.tables.rules.copy().items()):
                    selection.offer(
                        ((rule.created_us, *key), rule)
                        for key, rule in some
                        if wanted.has(key[0], rule.rule_id)
                    )
            for section in ("", *wanted.sections_of(policy)):
                gating = policy.agents.get(section, policy).action_gating
                async for numbered in self._pace.slices(enumerate(dict(gating)["static_rules"] or ())):
                    selection.offer(
                        ((_BEFORE_ANY_TIME + index, section, rule_id), rule)
                        for index, rule in numbered
                        if wanted.finds(rule_id := f"static_rules[{index}]")
                    )
            return await selection.page(row_of, self._pace)

    async def receivers(self, wanted: Wanted) -> Page:
        """The newest first."""
        selection = Selection(wanted.limit, wanted.cursor)

        async def row_of(rank: Rank, receiver: Receiver) -> Json:
            return _receiver(rank[1], receiver)

        async with self._pace.admission:
            async for partition in self._partitions():
                async for some in self._pace.slices(partition.tables.receivers.copy().items()):
                    selection.offer(
                        ((-one.created_us, agent_id, one.receiver_id), one)
                        for (agent_id, _), one in some
                        if wanted.has(agent_id, one.receiver_id) or wanted.has(agent_id, one.address or "")
                    )
            return await selection.page(row_of, self._pace)

    async def offers(self, wanted: Wanted) -> Page:
        """The open ones, the newest first."""
        selection, now_us = Selection(wanted.limit, wanted.cursor), time.time_ns() // 1000

        async def row_of(rank: Rank, offer: Offer) -> Json:
            return _offer(*rank[1:], offer)

        async with self._pace.admission:
            async for partition in self._partitions():
                async for some in self._pace.slices(partition.tables.offers.copy().items()):
                    selection.offer(
                        ((-offer.expires_us, *key), offer)
                        for key, offer in some
                        if offer.expires_us > now_us and wanted.has(*key)
                    )
            return await selection.page(row_of, self._pace)

    async def tools(self, wanted: Wanted, *, with_built_in: bool = False) -> Page:
        selection = Selection(wanted.limit, wanted.cursor)

        async def row_of(rank: Rank, found: tuple[RegisteredTool | None, Policy]) -> Json:
            return _tool(*rank[1:], *found)

        async with self._pace.admission:
            async for partition in self._partitions():
                policy = _policy_of(partition)
                async for some in self._pace.slices(partition.tables.tools.copy().items()):
                    selection.offer(((0, *key), (row, policy)) for key, row in some if wanted.has(*key))
            async for names in self._pace.slices(
                {*policy.tools, *(BUILT_IN_PROFILES if with_built_in else ())}
            ):
                selection.offer(((1, "", name), (None, policy)) for name in names if wanted.finds(name))
            for section in wanted.sections_of(policy):
                async for names in self._pace.slices(policy.agents[section].tools):
                    selection.offer(
                        ((1, section, name), (None, policy)) for name in names if wanted.finds(name)
                    )
            return await selection.page(row_of, self._pace)

    async def approvals(self, wanted: Wanted) -> Page:
        """The pending ones, each with its call as recorded, the first to expire first."""
        selection = Selection(wanted.limit, wanted.cursor)
        async with self._pace.admission:
            async for partition in self._partitions():
                async for some in self._pace.slices(partition.tables.approvals.copy().items()):
                    selection.offer(
                        ((approval.expires_us, *key), (partition.head.chain, approval.offset))
                        for key, approval in some
                        if approval.status == "pending" and wanted.has(*key)
                    )
            return await selection.page(self._prompt, self._pace)

    async def _prompt(self, rank: Rank, place: tuple[int, int]) -> Json | None:
        (_, agent_id, approval_id), (number, offset) = rank, place
        record = await record_at(self._pipeline.logs[number], offset)
        partition = await self._pipeline.partition(number)
        approval = partition.tables.approvals.get((agent_id, approval_id))
        if approval is None or approval.status != "pending":
            return None
        held = Recorded(record.header, record.content())
        changes = _changes(agent_id, approval, held, partition)
        may_trust = not (changes or partition.tables.session(agent_id, approval.session_id).marked_by)
        return (
            {"approval_id": approval_id, "agent_id": agent_id}
            | _held_call(approval, held)
            | {"changes": changes, "receivers": _candidates(approval.candidates) if may_trust else []}
        )

    async def _partitions(self) -> AsyncIterator[Partition]:
        for log in self._pipeline.logs:
            await self._pace.rest_if_due()
            yield await self._pipeline.partition(log.chain)


def _policy_of(partition: Partition) -> Policy:
    return partition.revision.policy if partition.revision else Policy()


def _sessions_in(partition: Partition) -> Iterator[tuple[tuple[str, str], Session, int] | None]:
    """None in place of one that is given already, so that no step takes long."""
    # Every session that has had a verdict has origins; only one with something to note has a row of its own.
    origins, sessions = partition.tables.origins.copy(), partition.tables.sessions.copy()
    return chain(
        ((key, sessions.get(key, _PLAIN_SESSION), row.changed_us) for key, row in origins.items()),
        (None if key in origins else (key, session, 0) for key, session in sessions.items()),
    )


def _contact(agent_id: str, source_id: str, contact: Contact, policy: Policy) -> Json:
    return {
        "agent_id": agent_id,
        "source_id": source_id,
        "status": status_of(source_id, contact, policy),
        "messages": contact.messages,
        "passed": contact.passed,
        "towards_promotion": contact.towards_promotion,
        "by_approver": contact.override,
        "first_seen": iso_time(contact.first_seen_us) if contact.messages else None,
        "last_seen": iso_time(contact.last_seen_us) if contact.messages else None,
    }


def _session(agent_id: str, session_id: str, session: Session) -> Json:
    return {
        "agent_id": agent_id,
        "session_id": session_id,
        "elevated_by": session.elevated_by,
        "mismatch_by": session.mismatch_by,
        "elevated_again_by": session.elevated_again_by,
        "mismatch_again_by": session.mismatch_again_by,
        "lowest_standing": session.lowest_standing,
        "used_tool": session.used_tool,
    }


def _learned_rule(agent_id: str, rule: LearnedRule) -> Json:
    return {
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


def _static_rule(section: str, rule_id: str, rule: StaticRule) -> Json:
    is_global = rule.source_scope == EVERY_SENDER
    return {
        "agent_id": section or None,
        "rule_id": rule_id,
        "source": "config",
        "action_type": rule.action_type,
        "tool": None,
        "check": None,
        "destination": None,
        "scope": "everyone" if is_global else "sender",
        "source_id": None if is_global else rule.source_scope,
        "created": None,
    }


def _receiver(agent_id: str, receiver: Receiver) -> Json:
    return {
        "agent_id": agent_id,
        "receiver_id": receiver.receiver_id,
        **{name: getattr(receiver, name) for name in _RECEIVER_FIELDS},
        "approver": receiver.approver,
        "created": iso_time(receiver.created_us),
    }


def _offer(agent_id: str, offer_id: str, offer: Offer) -> Json:
    return {
        "agent_id": agent_id,
        "offer_id": offer_id,
        "session_id": offer.session_id,
        "tool": offer.tool,
        "receivers": _candidates(offer.candidates),
        "expires": iso_time(offer.expires_us),
    }


def _candidates(stored: Sequence[Json]) -> list[Json]:
    return [{name: one[name] for name in _RECEIVER_FIELDS} for one in stored]


def _tool(agent_id: str, name: str, row: RegisteredTool | None, policy: Policy) -> Json:
    return {
        "agent_id": agent_id or None,
        **shown_tool(name, row, policy.for_agent(agent_id) if agent_id else policy).model_dump(),
        "registered": iso_time(row.registered_us) if row else None,
        "changed": iso_time(row.changed_us) if row and row.changed_us is not None else None,
    }


def _held_call(approval: Approval, held: Recorded) -> Json:
    header, content = held
    return {
        **{name: getattr(approval, name) for name in _APPROVAL_FIELDS},
        **{name: content.get(name) for name in ("arguments", "description", "workspace", "cwd")},
        "channel": header.get("channel"),
        "unknown": [*map(unknown_value, content.get("unknown", ()))],
        **{name: content.get("reply", _ERASED_REPLY)[name] for name in ("explanation", "findings")},
        "expires": iso_time(approval.expires_us),
    }


def unknown_value(stored: Json) -> Json:
    return {name: stored[name] for name in ("role", "argument", "address")}


def _changes(agent_id: str, approval: Approval, held: Recorded, partition: Partition) -> list[Json]:
    """What an approval given now would meet."""
    policy = _policy_of(partition).for_agent(agent_id)
    runtime = RuntimeInputs(
        now_us=time.time_ns() // 1000,
        partition=partition.head.chain,
        unique="",
        offset=approval.offset,
        salt="",
        footprint=NOWHERE,
        held_calls={approval.offset: held},
    )
    return [one.model_dump() for one in review(agent_id, approval, partition.tables, policy, runtime).changes]
