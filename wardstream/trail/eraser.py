"""Asking for an erasure. Only the archive knows every session of a sender, and only the decide stage can record it."""

import asyncio
import re
import uuid
from collections.abc import Collection
from typing import NamedTuple

from wardstream.ledger.erasures import session_tag
from wardstream.ledger.log import DecisionLog
from wardstream.policy.receivers.erasing import fingerprints_of, remembered_of
from wardstream.policy.senders.ids import normalise_sender, sender_digest
from wardstream.policy.state.holds import Holds, own_tag, refusal_for
from wardstream.policy.state.tables import Tables
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.streams.pipeline import Pipeline
from wardstream.topics import limits
from wardstream.topics.agents import Agents, is_among
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic
from wardstream.topics.requests import EraseRequest
from wardstream.trail.holds import refuse_if_held
from wardstream.trail.reader import Trail
from wardstream.trail.traces import (
    Sessions,
    count_erased,
    sessions_named,
    sessions_of,
    tags_naming,
    traces_of,
    unerased_in,
)


class _Done(NamedTuple):
    replies: list[Json]
    sessions: int
    naming: int = 0


class Eraser(NamedTuple):
    pipeline: Pipeline
    trail: Trail
    principal: str | None
    visible: Agents | None
    """Those whose records the report may count."""
    agents: Agents | None
    holds: Holds
    """As they stood before anything was looked up. The decide stage refuses if there is one more."""

    async def check_sender(self, source: str) -> None:
        """For every chain at once, so that none is erased if another has something held."""
        source_id = normalise_sender(source)
        # A team learns of a hold only through a record of its own.
        if self.visible is None and (hold := self.holds.by_name.get(("source", source_id))):
            raise refusal_for(hold)
        tags: set[str] = set()
        for log in self.pipeline.logs if self.holds.by_id else ():
            tables = (await self.pipeline.partition(log.chain)).tables
            trusted_in = remembered_of(fingerprints_of(source), self.agents, tables).sessions
            tags.update(self._tags_of(source_id, tables), (session_tag(*one) for one in trusted_in))
        await self._check(self._of_agents(source=source_id), tags)

    async def check_session(self, session_id: str) -> None:
        await self._check(self._of_agents(session=session_id), ())

    async def sender(self, source: str, reason: str) -> Json:
        source_id = normalise_sender(source)
        reason = _without(source_id, "(the sender)", reason)
        await self.trail.catch_up()
        await self.check_sender(source)
        done = [await self._sender_on(log, source, reason) for log in self.pipeline.logs]
        report = await self._finish(done)
        report["receivers"] = sum(reply.get("receivers", 0) for one in done for reply in one.replies)
        report["unblocked"] = any(reply.get("unblocked") for one in done for reply in one.replies)
        return (
            report
            | (await asyncio.to_thread(traces_of, self.trail.archive, source_id, self.visible))._asdict()
        )

    async def session(self, session_id: str, reason: str) -> Json:
        reason = _without(session_id, "(the session)", reason)
        await self.trail.catch_up()
        await self.check_session(session_id)
        archive, done = self.trail.archive, []
        for log in self.pipeline.logs:
            log_id = await self.trail.log_id(log)
            tags = await asyncio.to_thread(
                sessions_named, archive, log_id, log.chain, session_id, self.agents
            )
            replies = [await self._ask(log, reason, fields) for fields in _in_parts({"sessions": tags})]
            done.append(_Done(replies, len(tags)))
        report = await self._finish(done)
        return report | {"remaining": await asyncio.to_thread(unerased_in, archive, session_id, self.visible)}

    async def _sender_on(self, log: DecisionLog, source: str, reason: str) -> _Done:
        """The sender goes with the last part, since after that a second try could not find their sessions."""
        source_id, tables = normalise_sender(source), (await self.pipeline.partition(log.chain)).tables
        found = await self._sessions_of(log, self._tags_of(source_id, tables))
        naming = await self._naming(log, source)
        *parts, last = _in_parts(found._asdict() | {"naming": naming}) or [{}]
        salt = uuid.uuid4().hex
        last |= {"salt": salt, "source_digest": sender_digest(salt, source_id)}
        if self.agents is not None:
            last |= {"only_agent": self.agents.name, "is_glob": self.agents.is_glob or None}
        if tables.receivers or tables.offers:  # An older worker, which has neither, would refuse the field.
            last["as_receiver"] = fingerprints_of(source)
        replies = [await self._ask(log, reason, fields) for fields in (*parts, last)]
        found.calls_in.update(replies[-1].get("calls_in", ()))
        if erased := replies[-1].get("subjects"):
            await self.trail.catch_up()
            late = (await self._sessions_of(log, erased)).less(found)
            replies += [await self._ask(log, reason, fields) for fields in _in_parts(late._asdict())]
            return _Done(replies, len(found.calls_in) + len(late.calls_in), len(naming))
        return _Done(replies, len(found.calls_in), len(naming))

    def _of_agents(self, **wanted: str) -> RecordFilter:
        if self.agents is not None:
            wanted["agents" if self.agents.is_glob else "agent"] = self.agents.name
        return RecordFilter.model_validate(wanted)

    def _tags_of(self, source_id: str, tables: Tables) -> list[str]:
        subjects = tables.subjects
        return [
            subjects[key].tag for key in subjects if key[1] == source_id and is_among(key[0], self.agents)
        ]

    async def _naming(self, log: DecisionLog, source: str) -> set[str]:
        """Such records are no one agent's. That of a hold in force stays, whomever its reason names."""
        if self.agents is not None:
            return set()
        log_id = await self.trail.log_id(log)
        tags = await asyncio.to_thread(tags_naming, self.trail.archive, log_id, log.chain, source)
        return tags - {*map(own_tag, self.holds.by_id.values())}

    async def _check(self, wanted: RecordFilter | None, tags: Collection[str]) -> None:
        if self.holds.by_id:
            await asyncio.to_thread(refuse_if_held, self.trail.archive, self.holds, wanted, tags)

    async def _sessions_of(self, log: DecisionLog, subjects: Collection[str]) -> Sessions:
        log_id = await self.trail.log_id(log)
        return await asyncio.to_thread(sessions_of, self.trail.archive, log_id, log.chain, subjects)

    async def _ask(self, log: DecisionLog, reason: str, fields: Json) -> Json:
        await self._check(
            None, [tag for name in ("sessions", *Sessions._fields) for tag in fields.get(name, ())]
        )
        fields = fields | {
            "event_id": uuid.uuid4().hex,
            "reason": reason,
            "holds_checked": [*self.holds.by_id],
        }
        fields = {name: value for name, value in fields.items() if value not in (None, [])}
        return await self.pipeline.ask(
            Topic.CONTROL, EraseRequest.kind, fields, principal=self.principal, partition=log.chain
        )

    async def _finish(self, done: list[_Done]) -> Json:
        await self.trail.finish_erasures()
        places = [reply["record"] for one in done for reply in one.replies if "record" in reply]
        naming = sum(one.naming for one in done)
        return {
            "records": await asyncio.to_thread(count_erased, self.trail.archive, places) - naming,
            "naming": naming,
            "sessions": sum(one.sessions for one in done),
            "erasures": places,
            "on_kafka": any(log.holds_void_records for log in self.pipeline.logs),
        }


def _in_parts(lists: dict[str, set[str]]) -> list[Json]:
    """So that a request and its record keep within Kafka's limit on a message."""
    size, tags = limits.SESSIONS_AN_ERASURE, {name: sorted(values) for name, values in lists.items()}
    starts = range(0, max(map(len, tags.values())), size)
    return [{name: values[start : start + size] for name, values in tags.items()} for start in starts]


def _without(name: str, instead: str, reason: str) -> str:
    if not name.strip():
        return reason
    return re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", instead, reason, flags=re.IGNORECASE)
