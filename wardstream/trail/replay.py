"""Running a candidate policy over the archive."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from wardstream.errors import WardstreamError
from wardstream.ledger.checkpoints import ChainId
from wardstream.ledger.records import MalformedRecord, Record, shown_time
from wardstream.policy.document import Policy
from wardstream.policy.replay import Replay
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.lineage import Lineage
from wardstream.sinks.clickhouse.pages import chain_rows, iso_time, microseconds
from wardstream.topics.encoding import Json

PROGRESS_EVERY = 1024


def replay_archive(
    archive: Archive, candidate: Policy, since: datetime | None, secrets: Sequence[str]
) -> Iterator[Json]:
    """Lines of `progress` and `change`, then `summary`. Records before `since` only build up the state."""
    ends = archive.chain_ends()
    since_us = microseconds(since) if since else 0
    progress = {"records": 0, "total": sum(end.seq + 1 for end in ends)}
    statuses: Counter[str] = Counter()
    not_replayed: Counter[str | None] = Counter()
    lineage, closed = Lineage(archive), dict[ChainId, Replay]()
    continued = {earlier for end in ends for earlier in lineage.earlier(end.log_id, end.chain)}
    for end in lineage.oldest_first(ends):
        parents = [closed[one] for one in lineage.earlier(end.log_id, end.chain) if one in closed]
        replay = parents[-1].successor() if parents else Replay(candidate, secrets)
        if end[:2] in continued:
            closed[end[:2]] = replay
        for row in chain_rows(archive, end, ("header", "salt", "content")):
            progress["records"] += 1
            if progress["records"] % PROGRESS_EVERY == 0:
                yield {"progress": dict(progress)}
            try:
                record = Record.from_row(row)
                body = record.body()
            except MalformedRecord as error:
                raise WardstreamError(
                    f"a record is damaged ({error}): `wardstream verify` names it"
                ) from None
            if record.is_erased:
                if replay.skip_erased(body.header) and shown_time(record.header) >= since_us:
                    not_replayed["its content is erased"] += 1
            elif shown_time(record.header) < since_us:
                replay.follow(body)
            elif result := replay.redo(body):
                statuses[result.status] += 1
                if result.status == "not_replayed":
                    not_replayed[result.why] += 1
                elif result.status == "changed":
                    yield {
                        "change": _subject(record.header, vars(body.content))
                        | {"before": result.before, "after": result.after, "why": result.why}
                    }
    replayed = statuses["same"] + statuses["changed"]
    yield {
        "summary": {"replayed": replayed, "changed": statuses["changed"], "not_replayed": dict(not_replayed)}
    }


def _subject(header: Json, content: Json) -> Json:
    return {
        "time": iso_time(shown_time(header)),
        **{name: header[name] for name in ("kind", "event_id", "agent_id", "session_id")},
        "subject": header.get("tool")
        or content.get("action_type")
        or content.get("source_id")
        or header.get("channel"),
    }
