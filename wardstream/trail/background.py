"""What came before a held call. It is looked up for each reader and never copied, so an erasure reaches it."""

import asyncio
import json
from collections.abc import Sequence
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.ledger.log import record_at
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.pages import conditions, iso_time
from wardstream.sinks.clickhouse.rows import column_text
from wardstream.streams.listings.rows import unknown_value
from wardstream.streams.pipeline import Pipeline, approval_state
from wardstream.topics.agents import Agents
from wardstream.topics.body import Content, Header
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import MESSAGE
from wardstream.topics.names import partition_of_approval
from wardstream.topics.requests import TOOL_RESULT
from wardstream.trail.access import Look, Viewer
from wardstream.trail.reader import Trail

OWNERS_MESSAGES = 3

# Only a result's record has keys that others chose.
_IS_OWNERS = f"""(channel != '{TOOL_RESULT}' AND position(content, '"is_owner":true') > 0)"""
_HAS_VALUE = (
    "(position(content, {digest:String}) > 0 OR "
    "({address:String} != '' AND positionCaseInsensitiveUTF8(snippet, unhex({address:String})) > 0))"
)


async def background_of(
    approval_id: str, agents: Agents | None, pipeline: Pipeline, trail: Trail, viewer: Viewer
) -> Json:
    agent_id = (await approval_state(pipeline, approval_id, agents))["agent_id"]
    chain = partition_of_approval(approval_id, len(pipeline.logs))
    partition = await pipeline.partition(chain)
    approval = partition.tables.approvals.get((agent_id, approval_id))
    if approval is None or approval.status != "pending":
        raise Refusal("no_pending_approval", "that prompt has ended")
    shows_text = partition.revision is not None and partition.revision.policy.audit.log_raw_input
    call, content = (await record_at(pipeline.logs[chain], approval.offset)).body()
    await trail.catch_up()
    messages = _EarlierMessages(trail.archive, call, shows_text)
    asked = await asyncio.to_thread(messages.of_the_owner)
    sources = [await asyncio.to_thread(messages.first_with, value) for value in content.unknown]
    if count := len({one["event_id"] for one in (*asked, *sources) if one}):
        await viewer.record_search(Look(viewer.principal, messages.wanted, None, 1, {}), lambda: count)
    unknown = zip(content.unknown, sources, strict=True)
    return {"asked": asked, "unknown": [unknown_value(one) | {"first_seen": first} for one, first in unknown]}


class _EarlierMessages(NamedTuple):
    """Those of the call's session that are not erased."""

    archive: Archive
    call: Header
    shows_text: bool

    @property
    def wanted(self) -> RecordFilter:
        return RecordFilter(agent=self.call.agent_id, session=self.call.session_id, event_type=MESSAGE)

    def of_the_owner(self) -> Sequence[Json]:
        """The latest, oldest first."""
        return self._rows(_IS_OWNERS, {}, "DESC", OWNERS_MESSAGES)[::-1]

    def first_with(self, value: Json) -> Json | None:
        """A name has no digest in a message's record, so it is looked for in the snippet."""
        address = column_text(value["address"]).encode().hex()
        rows = self._rows(_HAS_VALUE, {"digest": value["digest"], "address": address}, "ASC", 1)
        return rows[0] if rows else None

    def _rows(self, test: str, parameters: Json, order: str, limit: int) -> list[Json]:
        in_session, of_session = conditions(self.archive, self.wanted)
        rows = self.archive.query(
            f"SELECT time, event_id, channel, source_id, tool, would_be, snippet, content FROM {self.archive.table} "
            f"FINAL WHERE {in_session} AND NOT erased AND {test} "
            "AND (log_id != {log_id:String} OR seq < {seq:UInt64}) "
            f"ORDER BY log_id = {{log_id:String}} {order}, seq {order} LIMIT {limit}",
            of_session | parameters | {"log_id": self.call.log_id, "seq": self.call.seq},
        )
        return [*map(self._shown, rows)]

    def _shown(self, row: Json) -> Json:
        content = Content.of(json.loads(row["content"]))
        text = content.snippet if self.shows_text else None
        return {
            "time": iso_time(row["time"]),
            **{name: row[name] or None for name in ("event_id", "channel", "source_id", "tool", "would_be")},
            "text": text,
            "is_cut": text is not None and len(text) < (content.text_length or 0),
        }
