"""Placing, listing and releasing legal holds, and finding in the archive what they keep."""

import asyncio
import secrets
import time
from collections.abc import Collection
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.ledger.records import Record
from wardstream.policy.senders.ids import normalise_sender
from wardstream.policy.state.holds import Holds, hold_id_of, refusal_for
from wardstream.policy.state.rows import LegalHold
from wardstream.policy.state.tables import load_state
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.erasing import IN_A_SESSION, SESSION_TAG, in_statements
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.mentions import naming
from wardstream.sinks.clickhouse.pages import conditions, iso_time
from wardstream.sinks.clickhouse.rows import column_text
from wardstream.streams.pipeline import Pipeline, ask_every_partition
from wardstream.topics import limits
from wardstream.topics.encoding import Json
from wardstream.topics.events import without_nulls
from wardstream.topics.fields import HeldThing
from wardstream.topics.kinds import HOLD, HOLD_RELEASE
from wardstream.topics.names import Topic
from wardstream.topics.requests import HoldRequest, ReleaseHoldRequest
from wardstream.trail.reader import Trail


async def holds_in_force(pipeline: Pipeline) -> Holds:
    return Holds.in_force([(await pipeline.partition(log.chain)).tables for log in pipeline.logs])


class Custodian(NamedTuple):
    """Each change goes to every chain. One that was cut short is finished by asking for it again."""

    pipeline: Pipeline
    trail: Trail
    principal: str | None

    async def place(self, on: HeldThing, name: str, reason: str) -> Json:
        name = normalise_sender(name) if on == "source" else name
        await self.trail.catch_up()
        archive = self.trail.archive
        records, tags = await asyncio.to_thread(_records_and_tags, archive, on, name)
        placed = (await holds_in_force(self.pipeline)).by_id.values()
        now = iso_time(time.time_ns() // 1000)
        hold = next((one for one in placed if (one.on, one.name, one.reason) == (on, name, reason)), None)
        named_in = await asyncio.to_thread(_sessions_naming, archive, name) if on == "source" else []
        room = min(
            limits.SESSIONS_A_HOLD, limits.SESSIONS_IN_HOLDS - sum(len(one.sessions) for one in placed)
        )
        # Those that another hold on this sender has come last, so that a further hold reaches the rest.
        kept = {session for one in placed if (one.on, one.name) == (on, name) for session in one.sessions}
        sessions = sorted(named_in, key=kept.__contains__)[: max(room, 0)]
        hold = hold or LegalHold(
            hold_id_of(secrets.token_hex(6)), on, name, reason, now, self.principal, tags, sessions
        )
        lists = {"tags": [*hold.tags], "sessions": [*hold.sessions]}
        await self._ask(HoldRequest.kind, without_nulls(hold._asdict() | lists))
        not_held = len({*named_in} - kept - {*hold.sessions})
        return _shown(hold) | {"records": records, "naming": len(hold.sessions), "not_held": not_held}

    async def listed(self) -> list[Json]:
        chains = [
            set((await self.pipeline.partition(log.chain)).tables.legal_holds) for log in self.pipeline.logs
        ]
        holds = sorted((await holds_in_force(self.pipeline)).by_id.values(), key=lambda hold: hold.placed_at)
        return [
            _shown(one) | {"complete": all(("", one.hold_id) in keys for keys in chains)} for one in holds
        ]

    async def release(self, hold_id: str) -> Json:
        if (hold := (await holds_in_force(self.pipeline)).by_id.get(hold_id)) is None:
            raise Refusal(
                "not_found", "no legal hold in force has that id; `wardstream hold list` shows them"
            )
        await self._ask(ReleaseHoldRequest.kind, {"hold_id": hold_id})
        return _shown(hold)

    async def _ask(self, kind: str, fields: Json) -> None:
        await ask_every_partition(self.pipeline, Topic.CONTROL, kind, fields, self.principal)
        await self.trail.catch_up()  # If the log is lost, only the archive can tell which holds there were.


def _shown(hold: LegalHold) -> Json:
    return {name: value for name, value in hold._asdict().items() if name not in ("tags", "sessions")}


def _records_and_tags(archive: Archive, on: HeldThing, name: str) -> tuple[int, list[str]]:
    """Retention may have taken a sender from the tables while another hold kept their records."""
    condition, parameters = conditions(archive, RecordFilter.model_validate({on: name}))
    (row,) = archive.query(
        f"SELECT count() AS records, groupUniqArrayIf(subject, {int(on == 'source')}) AS tags "
        f"FROM {archive.table} FINAL WHERE NOT erased AND {condition}",
        parameters,
    )
    return int(row["records"]), sorted(row["tags"])


def _sessions_naming(archive: Archive, person: str) -> list[str]:
    """Oldest first, as retention would take them. Their own sessions are held by their tags."""
    names, parameters = naming(person)
    rows = archive.query(
        f"SELECT session_id FROM (SELECT session_id, min(time) AS first FROM {archive.table} "
        f"WHERE {IN_A_SESSION} AND NOT erased AND {names} GROUP BY agent_id, session_id "
        "HAVING countIf(source_id = unhex({person:String})) = 0) GROUP BY session_id ORDER BY min(first)",
        parameters,
    )
    return [row["session_id"] for row in rows]


def refuse_if_held(
    archive: Archive, holds: Holds, wanted: RecordFilter | None, tags: Collection[str]
) -> None:
    """Looks at the records that match or have one of these tags, and at all the others of their sessions."""
    picks = [conditions(archive, wanted)] if wanted else []
    of_tags = f"(subject IN {{tags:Array(String)}} OR {SESSION_TAG} IN {{tags:Array(String)}})"
    picks += [(of_tags, {"tags": some}) for some in in_statements(tags)]
    as_columns = holds._replace(
        by_name={(on, column_text(name)): hold for (on, name), hold in holds.by_name.items()}
    )
    for condition, parameters in picks:
        sessions = f"SELECT {SESSION_TAG} FROM {archive.table} WHERE {IN_A_SESSION} AND {condition}"
        for row in archive.query(
            f"SELECT DISTINCT agent_id, session_id, subject FROM {archive.table} "
            f"WHERE ({condition}) OR ({IN_A_SESSION} AND {SESSION_TAG} IN ({sessions}))",
            parameters,
        ):
            if hold := as_columns.on_record(**row):
                raise refusal_for(hold)


def archived_holds(archive: Archive) -> list[LegalHold]:
    """Those that the archive has no release of."""
    holds: dict[str, LegalHold] = {}
    for row in archive.query(
        f"SELECT header, salt, content FROM {archive.table} "
        f"WHERE (kind = '{HOLD}' AND NOT erased) OR kind = '{HOLD_RELEASE}' ORDER BY kind"
    ):
        header, content = Record.from_row(row).body()
        if header.kind == HOLD:
            holds[content.changes[0]["key"]] = load_state(LegalHold, content.changes[0]["row"])
        else:
            holds.pop(header.related["hold_id"] or "", None)
    return list(holds.values())
