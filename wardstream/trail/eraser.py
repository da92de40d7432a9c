"""Asking for an erasure. Only the archive knows every session of a sender, and only the decide stage can record it."""

import asyncio
import re
import uuid
from collections.abc import Collection
from typing import NamedTuple

from wardstream.ledger.log import DecisionLog
from wardstream.policy.receivers.erasing import fingerprints_of
from wardstream.policy.senders.ids import normalise_sender, sender_digest
from wardstream.streams.pipeline import Pipeline
from wardstream.topics import limits
from wardstream.topics.agents import Agents, is_among
from wardstream.topics.encoding import Json
from wardstream.topics.events import without_nulls
from wardstream.topics.names import Topic
from wardstream.topics.requests import EraseRequest
from wardstream.trail.reader import Trail
from wardstream.trail.traces import (
    Sessions,
    count_erased,
    sessions_named,
    sessions_of,
    traces_of,
    unerased_in,
)


class _Done(NamedTuple):
    replies: list[Json]
    sessions: int


class Eraser(NamedTuple):
    pipeline: Pipeline
    trail: Trail
    principal: str | None
    visible: Agents | None
    """Those whose records the report may count."""
    agents: Agents | None

    async def sender(self, source: str, reason: str) -> Json:
        source_id = normalise_sender(source)
        reason = _without(source_id, "(the sender)", reason)
        await self.trail.catch_up()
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
        tags = [
            subject.tag
            for (agent_id, name), subject in tables.subjects.items()
            if name == source_id and is_among(agent_id, self.agents)
        ]
        found = await self._sessions_of(log, tags)
        *parts, last = _in_parts(found._asdict()) or [{}]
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
            return _Done(replies, len(found.calls_in) + len(late.calls_in))
        return _Done(replies, len(found.calls_in))

    async def _sessions_of(self, log: DecisionLog, subjects: Collection[str]) -> Sessions:
        log_id = await self.trail.log_id(log)
        return await asyncio.to_thread(sessions_of, self.trail.archive, log_id, log.chain, subjects)

    async def _ask(self, log: DecisionLog, reason: str, fields: Json) -> Json:
        fields = without_nulls(fields | {"event_id": uuid.uuid4().hex, "reason": reason})
        return await self.pipeline.ask(
            Topic.CONTROL, EraseRequest.kind, fields, principal=self.principal, partition=log.chain
        )

    async def _finish(self, done: list[_Done]) -> Json:
        await self.trail.finish_erasures()
        places = [reply["record"] for one in done for reply in one.replies if "record" in reply]
        return {
            "records": await asyncio.to_thread(count_erased, self.trail.archive, places),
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
