"""Reading rows out of the archive, a page at a time."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from wardstream.policy.senders.ids import normalise_sender
from wardstream.sinks.clickhouse.archive import Archive, ChainEnd
from wardstream.sinks.clickhouse.excerpts import CONTENT_OF_MESSAGE, excerpt_in
from wardstream.sinks.clickhouse.filters import EFFECTS_OF_EVENT_TYPE, RecordFilter
from wardstream.sinks.clickhouse.located import Located
from wardstream.sinks.clickhouse.mentions import about
from wardstream.sinks.clickhouse.rows import HEADER_TIME, READABLE_COLUMNS, column_text
from wardstream.topics.agents import Agents
from wardstream.topics.encoding import Json
from wardstream.topics.kinds import KINDS
from wardstream.topics.times import moment_of

PAGE_ROWS = 4096
PAGE_BYTES = 16 << 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_ROUTINE_KINDS = tuple(kind.name for kind in KINDS if kind.is_routine)
IN_SPAN = (
    "log_id = {log_id:String} AND chain = {chain:UInt32} AND seq BETWEEN {first:UInt64} AND {last:UInt64}"
)

Position = Mapping[str, int]
"""The last sequence number seen of each chain, by `chain_name`."""


def chain_name(log_id: str, chain: int) -> str:
    return f"{log_id}/{chain}"


def position_of(ends: Sequence[ChainEnd]) -> Position:
    return {chain_name(end.log_id, end.chain): end.seq for end in ends}


def ends_at(ends: Sequence[ChainEnd], position: Position) -> list[ChainEnd]:
    """The chains as they were at `position`."""
    return [
        end._replace(seq=min(end.seq, position.get(chain_name(end.log_id, end.chain), -1))) for end in ends
    ]


def chain_rows(
    archive: Archive,
    end: ChainEnd,
    columns: Sequence[str],
    wanted: RecordFilter | None = None,
    *,
    after: int = -1,
    for_people: bool = False,
) -> Iterator[Json]:
    """One chain's rows after `after` and up to `end`, in order."""
    condition, parameters = conditions(archive, wanted or RecordFilter(), for_people)
    parameters |= {"log_id": end.log_id, "chain": end.chain}
    source = f"FROM {archive.table} FINAL WHERE {IN_SPAN} AND {condition}"
    while after < end.seq:
        # A row may weigh megabytes, so pages are cut by size before any is fetched.
        sizes = archive.query(
            f"SELECT seq, length(content) AS size {source} ORDER BY seq LIMIT {PAGE_ROWS}",
            parameters | {"first": after + 1, "last": end.seq},
        )
        for last in _page_ends(sizes):
            page = parameters | {"first": after + 1, "last": last}
            yield from archive.query(f"SELECT {', '.join(columns)} {source} ORDER BY seq", page)
            after = last
        if len(sizes) < PAGE_ROWS:
            return


def matching_lines(
    archive: Archive, ends: Sequence[ChainEnd], wanted: RecordFilter, after: Position
) -> Iterator[Json]:
    """Each `row` for people, in order of time. A chain keeps its own order, whatever its clock did."""
    chains = (
        chain_rows(
            archive,
            end,
            (*READABLE_COLUMNS, CONTENT_OF_MESSAGE),
            wanted,
            after=after.get(chain_name(end.log_id, end.chain), -1),
            for_people=True,
        )
        for end in ends
    )
    for row in heapq.merge(*chains, key=lambda row: row["time"]):
        excerpt = (content := row.pop("excerpt")) and excerpt_in(content)
        yield {"row": row | {"time": iso_time(row["time"])}} | ({"excerpt": excerpt} if excerpt else {})


def count_matching(
    archive: Archive, ends: Sequence[ChainEnd], wanted: RecordFilter, after: Position, *, for_people: bool
) -> int:
    if not (spans := _spans(ends, after)):
        return 0
    condition, parameters = conditions(archive, wanted, for_people)
    sql = f"SELECT count() AS matching FROM {archive.table} FINAL WHERE {spans} AND {condition}"
    return int(archive.query(sql, parameters)[0]["matching"])


def count_erased(archive: Archive, wanted: RecordFilter) -> int:
    """Among all the records of the filter's agents."""
    condition, parameters = conditions(archive, RecordFilter(agent=wanted.agent, agents=wanted.agents))
    sql = f"SELECT count() AS blank FROM {archive.table} FINAL WHERE erased AND {condition}"
    return int(archive.query(sql, parameters)[0]["blank"])


def totals(archive: Archive, ends: Sequence[ChainEnd], wanted: RecordFilter, start: Position) -> Json:
    """Of all that match, on whichever page. `next` is the page's `start`, if any lie before it."""
    condition, parameters = conditions(archive, wanted, for_people=True)
    groups = archive.query(
        "SELECT kind, decision, count() AS made, min(time) AS oldest, "
        f"countIf({_spans(ends_at(ends, start), {}) or 0}) AS earlier "
        f"FROM {archive.table} FINAL WHERE {_spans(ends, {}) or 0} AND {condition} GROUP BY kind, decision",
        parameters,
    )
    counts: dict[str, dict[str, int]] = {}
    for group in groups:
        counts.setdefault(group["kind"], {})[group["decision"]] = group["made"]
    return {
        "total": sum(group["made"] for group in groups),
        "counts": counts,
        "oldest": iso_time(min(group["oldest"] for group in groups)) if groups else None,
        "next": start if any(group["earlier"] for group in groups) else None,
    }


def position_before_newest(
    archive: Archive, ends: Sequence[ChainEnd], wanted: RecordFilter, count: int
) -> Position:
    """The position after which only the `count` newest matching rows follow."""
    condition, parameters = conditions(archive, wanted, for_people=True)
    # The column is quicker, but a record from a clock that ran ahead would pass for the newest.
    is_corrected = archive.query(f"SELECT 1 FROM {archive.table} WHERE kind = 'clock_step' LIMIT 1")
    newest = archive.query(
        f"SELECT log_id, chain, min(seq) AS first FROM (SELECT log_id, chain, seq FROM {archive.table} FINAL "
        f"WHERE {_spans(ends, {}) or 0} AND {condition} "
        f"ORDER BY {HEADER_TIME if is_corrected else 'time'} DESC, seq DESC "
        "LIMIT {count:UInt64}) GROUP BY log_id, chain",
        parameters | {"count": count},
    )
    return {
        **position_of(ends),
        **{chain_name(row["log_id"], row["chain"]): row["first"] - 1 for row in newest},
    }


def microseconds(moment: datetime) -> int:
    return max((moment - _EPOCH) // timedelta(microseconds=1), 0)


def iso_time(time_us: int) -> str:
    return moment_of(time_us).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _spans(ends: Sequence[ChainEnd], after: Position) -> str:
    """The condition for the rows after `after` and up to `ends`, which is empty if there can be none."""
    spans = [
        f"(log_id = unhex('{end.log_id.encode().hex()}') AND chain = {end.chain} "
        f"AND seq BETWEEN {first} AND {end.seq})"
        for end in ends
        if (first := after.get(chain_name(end.log_id, end.chain), -1) + 1) <= end.seq
    ]
    return f"({' OR '.join(spans)})" if spans else ""


def _page_ends(sizes: Sequence[Json]) -> Iterator[int]:
    filled = 0
    for row in sizes:
        filled += row["size"]
        if filled >= PAGE_BYTES or row is sizes[-1]:
            yield row["seq"]
            filled = 0


def conditions(archive: Archive, wanted: RecordFilter, for_people: bool = False) -> tuple[str, Json]:
    hides_routine = for_people and wanted.event_type is None and wanted.event is None
    clauses = [f"kind NOT IN {_ROUTINE_KINDS}" if hides_routine else "1"]
    parameters: Json = {}
    # Who looked at a subject is about them too, so there the routine is not hidden.
    if isinstance(wanted, Located):
        clauses[0] = wanted.places
    elif wanted.subject is not None:
        clauses[0], parameters = about(archive.table, wanted.subject)
    for name, operator, moment in (("since", ">=", wanted.since), ("until", "<", wanted.until)):
        if moment is not None:
            clauses.append(f"time {operator} fromUnixTimestamp64Micro({{{name}:Int64}})")
            parameters[name] = microseconds(moment)
    equal = {
        "source_id": wanted.source and normalise_sender(wanted.source),
        "session_id": wanted.session,
        "agent_id": wanted.agent,
        "decision": wanted.decision,
        "would_be": wanted.would_be,
        "event_id": wanted.event,
        "trace_id": wanted.trace,
    }
    if wanted.event_type in EFFECTS_OF_EVENT_TYPE:
        clauses.append("hasAny(effects, {effects:Array(String)})")
        parameters["effects"] = EFFECTS_OF_EVENT_TYPE[wanted.event_type]
    else:
        equal["kind"] = wanted.event_type
    if wanted.session == "":
        clauses.append("""position(header, '"session_id":""') > 0""")
    if equal["source_id"] == "":
        # Or an unset shell variable would pick the owner's records, which have no sender.
        clauses.append("""position(content, '"source_id":""') > 0""")
    if wanted.agents is not None:
        clauses.append(of_agents(Agents(wanted.agents, is_glob=True)))
    if wanted.finding is not None:
        clauses.append(f"has(reasons, unhex('{_in_hex(wanted.finding)}'))")
    if wanted.rule is not None:
        named = _in_hex(column_text({"rule_id": wanted.rule})[1:-1])
        clauses.append(
            f"(rule_id = unhex('{_in_hex(wanted.rule)}') OR position(findings, unhex('{named}')) > 0)"
        )
    for column, value in equal.items():
        if value is not None:
            clauses.append(f"{column} = unhex({{{column}:String}})")
            parameters[column] = _in_hex(value)
    return " AND ".join(clauses), parameters


def _in_hex(text: str) -> str:
    """A parameter's text form has escapes of its own, and cannot hold a NUL."""
    return column_text(text).encode().hex()


def of_agents(agents: Agents | None) -> str:
    """The condition for their records. Those about the policy or the trail have no agent, and are not among them."""
    if agents is None:
        return "1"
    name = column_text(agents.name)
    if not agents.is_glob:
        return f"agent_id = unhex('{name.encode().hex()}')"
    pattern = re.sub(r"[\\%_]", r"\\\g<0>", name).replace("*", "%")
    return f"(agent_id != '' AND agent_id LIKE unhex('{pattern.encode().hex()}'))"
