"""What the archive holds of a sender or a session: before an erasure, and after it."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import NamedTuple

from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.erasing import (
    IN_A_SESSION,
    IS_OPEN_CALL,
    OF_CHAIN,
    SESSION_TAG,
    in_statements,
    listed_in,
)
from wardstream.sinks.clickhouse.lineage import Lineage
from wardstream.sinks.clickhouse.mentions import naming
from wardstream.sinks.clickhouse.pages import of_agents
from wardstream.sinks.clickhouse.rows import column_text
from wardstream.topics.agents import Agents
from wardstream.topics.encoding import Json, to_json
from wardstream.topics.kinds import ACCESS, HOLD, MESSAGE
from wardstream.topics.requests import TOOL_RESULT

_IS_THE_SESSION = f"{IN_A_SESSION} AND session_id = unhex({{session:String}}) AND NOT erased"


class Sessions(NamedTuple):
    """A sender's, by their tags."""

    calls_in: set[str]
    """They wrote or asked for something there."""
    results_in: set[str]
    """Only a tool's result was about them."""

    def less(self, others: "Sessions") -> "Sessions":
        return Sessions(self.calls_in - others.calls_in, self.results_in - others.results_in)


class Traces(NamedTuple):
    remaining: int
    """The sender's records that still have their content."""
    mentions: int
    """Other records whose content has the sender's id."""
    in_headers: int


def sessions_of(archive: Archive, log_id: str, chain: int, subjects: Collection[str]) -> Sessions:
    """By the headers, so a record that retention has blanked counts too."""
    found = Sessions(set(), set())
    for stretch, some in product(Lineage(archive).history_of(log_id, chain), in_statements(subjects)):
        for row in archive.query(
            f"SELECT {SESSION_TAG} AS tag, max(kind != '{MESSAGE}' OR channel != '{TOOL_RESULT}') AS took_part "
            f"FROM {archive.table} WHERE {OF_CHAIN} AND subject IN {{subjects:Array(String)}} AND {IN_A_SESSION} "
            "GROUP BY tag",
            {"log_id": stretch.log_id, "chain": stretch.chain, "subjects": some},
        ):
            (found.calls_in if row["took_part"] else found.results_in).add(row["tag"])
    return found


def sessions_named(
    archive: Archive, log_id: str, chain: int, session_id: str, agents: Agents | None
) -> set[str]:
    """The tag for each agent that has such a session with content left."""
    return {
        row["tag"]
        for stretch in Lineage(archive).history_of(log_id, chain)
        for row in archive.query(
            f"SELECT DISTINCT {SESSION_TAG} AS tag FROM {archive.table} "
            f"WHERE {OF_CHAIN} AND {_IS_THE_SESSION} AND {of_agents(agents)} AND {stretch.own_rows}",
            {"session": _in_hex(session_id), "log_id": stretch.log_id, "chain": stretch.chain},
        )
    }


def tags_naming(archive: Archive, log_id: str, chain: int, person: str) -> set[str]:
    """Of the accesses and the legal holds that name them."""
    condition, parameters = naming(person)
    return {
        row["subject"]
        for stretch in Lineage(archive).history_of(log_id, chain)
        for row in archive.query(
            f"SELECT subject FROM {archive.table} PREWHERE kind IN {ACCESS, HOLD} "
            f"WHERE {OF_CHAIN} AND {condition} AND {stretch.own_rows}",
            parameters | {"log_id": stretch.log_id, "chain": stretch.chain},
        )
    }


def unerased_in(archive: Archive, session_id: str, agents: Agents | None) -> int:
    sql = f"SELECT count() AS records FROM {archive.table} FINAL WHERE {_IS_THE_SESSION} AND {of_agents(agents)}"
    return int(archive.query(sql, {"session": _in_hex(session_id)})[0]["records"])


def count_erased(archive: Archive, erasures: Sequence[Json]) -> int:
    """The blank records that the erasure records at these places name."""
    if not erasures:
        return 0
    subjects, sessions, calls_in = (
        listed_in(archive, name, "hash IN {hashes:Array(String)}")
        for name in ("subjects", "sessions", "calls_in")
    )
    history = Lineage(archive).history_of(erasures[0]["log_id"], erasures[0]["chain"])
    (row,) = archive.query(
        f"SELECT count() AS records FROM {archive.table} FINAL WHERE log_id IN {{logs:Array(String)}} AND erased "
        f"AND (subject IN {subjects} OR ({IN_A_SESSION} AND {SESSION_TAG} IN {sessions}) "
        f"OR ({IS_OPEN_CALL} AND {SESSION_TAG} IN {calls_in}))",
        {"logs": [one.log_id for one in history], "hashes": [place["hash"] for place in erasures]},
    )
    return int(row["records"])


def traces_of(archive: Archive, source_id: str, agents: Agents | None) -> Traces:
    """It reads all content, so it takes a while on a large archive."""
    has_id = "positionCaseInsensitive({column}, unhex({{spelt:String}})) > 0"
    is_sender = "(source_id != '' AND source_id = unhex({sender:String}))"
    (row,) = archive.query(
        f"SELECT countIf({is_sender}), countIf(NOT {is_sender} AND {has_id.format(column='content')}), "
        f"countIf({has_id.format(column='header')}) FROM {archive.table} FINAL WHERE {of_agents(agents)}",
        {"sender": _in_hex(source_id), "spelt": to_json(source_id)[1:-1].hex()},
    )
    return Traces(*row.values())


def _in_hex(name: str) -> str:
    return column_text(name).encode().hex()
