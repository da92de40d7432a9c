"""Running a candidate policy over the archive."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from wardstream.errors import WardstreamError
from wardstream.ledger.checkpoints import ChainId
from wardstream.ledger.records import MalformedRecord, Record, shown_time
from wardstream.policy.document import Policy
from wardstream.policy.replay import Replay, Result
from wardstream.sinks.clickhouse.archive import Archive, ChainEnd
from wardstream.sinks.clickhouse.lineage import Lineage
from wardstream.sinks.clickhouse.pages import chain_rows, iso_time, microseconds
from wardstream.streams.decide.partition import Revision
from wardstream.topics.agents import Agents, is_among
from wardstream.topics.body import Body
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import POLICY

PROGRESS_EVERY = 1024
SUBJECTS_LISTED = 20
_RAW = ("header", "salt", "content")


class Replayed(NamedTuple):
    body: Body
    result: Result | None


@dataclass(frozen=True)
class History:
    """The records to decide again. Those before `since` only build up the state."""

    archive: Archive
    secrets: Sequence[str]
    since: datetime | None
    agents: Agents | None

    @cached_property
    def _ends(self) -> list[ChainEnd]:
        """Fixed, so that every pass sees the same records."""
        return self.archive.chain_ends()

    def under(self, candidate: Policy) -> Iterator[Replayed | Json]:
        """Each record of the agents, with lines of `progress` between them."""
        ends, since_us = self._ends, microseconds(self.since) if self.since else 0
        progress = {"records": 0, "total": sum(end.seq + 1 for end in ends)}
        lineage, closed = Lineage(self.archive), dict[ChainId, Replay]()
        continued = {earlier for end in ends for earlier in lineage.earlier(end.log_id, end.chain)}
        for end in lineage.oldest_first(ends):
            parents = [closed[one] for one in lineage.earlier(end.log_id, end.chain) if one in closed]
            replay = parents[-1].successor() if parents else Replay(candidate, self.secrets)
            if end[:2] in continued:
                closed[end[:2]] = replay
            for row in chain_rows(self.archive, end, _RAW):
                progress["records"] += 1
                if progress["records"] % PROGRESS_EVERY == 0:
                    yield {"progress": dict(progress)}
                record, body = _read(row)
                if body.header.agent_id is None or is_among(body.header.agent_id, self.agents):
                    yield Replayed(body, _result_of(record, body, replay, since_us))


def _result_of(record: Record, body: Body, replay: Replay, since_us: int) -> Result | None:
    is_within = shown_time(record.header) >= since_us
    if record.is_erased:
        is_counted = replay.skip_erased(body.header) and is_within
        return Result("not_replayed", "", why="its content is erased") if is_counted else None
    if is_within:
        return replay.redo(body)
    replay.follow(body)
    return None


def _read(row: Json) -> tuple[Record, Body]:
    try:
        record = Record.from_row(row)
        return record, record.body()
    except MalformedRecord as error:
        raise WardstreamError(f"a record is damaged ({error}): `wardstream verify` names it") from None


def newest_policy(archive: Archive) -> Policy:
    rows = archive.query(
        f"SELECT {', '.join(_RAW)} FROM {archive.table} FINAL WHERE kind = '{POLICY}' AND NOT erased "
        "ORDER BY time DESC, seq DESC LIMIT 1"
    )
    return Revision.in_record(_read(rows[0])[1]).policy if rows else Policy()


def changes_under(candidate: Policy, history: History) -> Iterator[Json]:
    """Lines of `progress` and `change`, then `summary`."""
    statuses: Counter[str] = Counter()
    not_replayed: Counter[str | None] = Counter()
    left_out: Counter[tuple[str | None, str | None]] = Counter()
    for step in history.under(candidate):
        if not isinstance(step, Replayed):
            yield step
        elif result := step.result:
            statuses[result.status] += 1
            if result.status == "not_replayed":
                not_replayed[result.why] += 1
                left_out[result.why, step.body.header.tool] += 1
            elif result.status == "changed":
                shift = {"before": result.before, "after": result.after, "why": result.why}
                yield {"change": _subject(vars(step.body.header), vars(step.body.content)) | shift}
    summary: Json = {
        "replayed": statuses["same"] + statuses["changed"],
        "changed": statuses["changed"],
        "not_replayed": dict(not_replayed.most_common()),
    }
    of_tools = [
        {"why": why, "tool": tool, "count": count} for (why, tool), count in left_out.most_common() if tool
    ]
    yield {"summary": summary | ({"tools_not_replayed": of_tools[:SUBJECTS_LISTED]} if of_tools else {})}


def _subject(header: Json, content: Json) -> Json:
    return {
        "time": iso_time(shown_time(header)),
        **{name: header[name] for name in ("kind", "event_id", "agent_id", "session_id")},
        "subject": header.get("tool")
        or content.get("action_type")
        or content.get("source_id")
        or header.get("channel"),
    }
