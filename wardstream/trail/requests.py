"""The requests that are answered in a stream of lines. A gateway and a command with no service both go by these."""

from collections.abc import AsyncIterator
from typing import Annotated, Self, get_args
from urllib.parse import parse_qsl

import msgspec
from pydantic import ConfigDict, Field, model_validator

from wardstream.errors import Refusal
from wardstream.ledger.exports import After
from wardstream.policy.document import parse_policy
from wardstream.policy.teams import combined
from wardstream.sinks.clickhouse.filters import RecordFilter, Time
from wardstream.topics.agents import Agents
from wardstream.topics.encoding import Json
from wardstream.topics.fields import HeldThing, Id, Name, Reason, SqlText
from wardstream.topics.limits import PAGE_ROWS, PROOFS_A_REQUEST
from wardstream.topics.validation import Strict, parse_as
from wardstream.trail.access import Viewer
from wardstream.trail.compliance import Compliance
from wardstream.trail.proofs import Places
from wardstream.trail.reader import Trail

Pages = AsyncIterator[list[Json]]
_HELD_THINGS: tuple[HeldThing, ...] = get_args(HeldThing)
_Number = Annotated[int, Field(ge=0, lt=2**63)]
_Position = dict[str, Annotated[int, Field(ge=-1, lt=2**53)]]


class RecordSearch(RecordFilter):
    after: _Position | None = Field(None, description="The `position` that closed an earlier answer.")
    newest: int | None = Field(
        None,
        ge=0,
        lt=2**53,
        description=f"Only so many of the newest records. With no `after`, {PAGE_ROWS:,} if left out; null is all.",
    )
    cursor: _Position | None = Field(None, description="The `next` that closed an answer, for older records.")

    def answer(self, trail: Trail, viewer: Viewer) -> Pages:
        default_rows = PAGE_ROWS if self.after is None and "newest" not in self.model_fields_set else None
        return trail.records(
            self, viewer, after=self.after, newest=self.newest, cursor=self.cursor, default_rows=default_rows
        )


class Verification(Strict):
    other_logs: bool = Field(False, strict=False)  # It comes as text, in the query.

    def answer(self, trail: Trail) -> Pages:
        return trail.verify(other_logs=self.other_logs)


class _Span(Strict):
    since: Time | None = None
    agent: Name | None = None
    agents: Name | None = Field(None, description="A glob of agents, in which only `*` is special.")

    @property
    def only(self) -> Agents | None:
        if self.agent is not None:
            return Agents(self.agent)
        return None if self.agents is None else Agents(self.agents, is_glob=True)


class Candidate(_Span):
    document: Json = Field(description="The policy keys of wardstream.yaml.")

    def answer(self, trail: Trail, viewer: Viewer, team: Agents | None = None) -> Pages:
        """It is tried as publishing it would leave the policy."""
        parse_policy(self.document)

        async def pages() -> Pages:
            whole = parse_policy(combined(self.document, await trail.policy(), team, None).document)
            async for page in trail.replay(whole, self.since, viewer, self.only):
                yield page

        return pages()


class Suggestions(_Span):
    unconfirmed: bool = Field(False, description="Also list the destinations that nobody trusted gave.")

    def answer(self, trail: Trail, viewer: Viewer) -> Pages:
        return trail.suggest(self.since, viewer, self.only, lists_unconfirmed=self.unconfirmed)


class SqlQuery(Strict):
    query: SqlText = Field(description="One SELECT over wardstream's tables and views, in ClickHouse's SQL.")

    def answer(self, trail: Trail, viewer: Viewer) -> Pages:
        return trail.sql(self.query, viewer)


class _OnAChain(Strict):
    log_id: str | None = Field(
        None, description="By default the current log, and not one that it was migrated from."
    )
    chain: _Number


class KeptSize(_OnAChain):
    size: Annotated[_Number, Field(ge=1)]


class RecordPlace(_OnAChain):
    seq: _Number


_KeptSizes = Annotated[
    list[KeptSize],
    Field(max_length=PROOFS_A_REQUEST, description="Earlier checkpoints, to prove consistency with."),
]


class ExportedSize(KeptSize):
    log_id: str


class EarlierExport(Strict):
    manifest_sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    sizes: list[ExportedSize] = Field(max_length=PROOFS_A_REQUEST, description="Of its checkpoints.")


class ExportOrder(RecordFilter):
    kept: _KeptSizes = []
    after: EarlierExport | None = Field(None, description="Leave out the records that this export came to.")
    no_content: bool = Field(False, description="Give each record's header alone.")

    @model_validator(mode="after")
    def _names_nobody_without_content(self) -> Self:
        if self.no_content and (self.source, self.subject) != (None, None):
            raise ValueError(
                "an export with no content cannot be filtered by a person, whom its manifest would name"
            )
        return self

    def answer(self, compliance: Compliance) -> Pages:
        wanted = RecordFilter(**{name: getattr(self, name) for name in RecordFilter.model_fields})
        after = msgspec.convert(self.after.model_dump(), After) if self.after else None
        sizes = [*self.kept, *(self.after.sizes if self.after else ())]
        return compliance.export(wanted, _places(sizes), after, no_content=self.no_content)


class ProofOrder(Strict):
    records: list[RecordPlace] = Field([], max_length=PROOFS_A_REQUEST)
    kept: _KeptSizes = []

    def answer(self, compliance: Compliance) -> Pages:
        places = [(one.log_id, one.chain, one.seq) for one in self.records]
        return compliance.proofs(places, _places(self.kept))


def _places(sizes: list[KeptSize]) -> Places:
    return [(one.log_id, one.chain, one.size) for one in sizes]


class ErasureOrder(Strict):
    model_config = ConfigDict(
        json_schema_extra={"oneOf": [{"required": ["source_id"]}, {"required": ["session_id"]}]}
    )

    source_id: Name | None = Field(
        None, description="A sender, with the calls and results of their sessions."
    )
    session_id: Id | None = Field(None, description="A whole session.")
    reason: Reason
    agent_id: Name | None = Field(None, description="Only what this agent holds. By default, every agent.")

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.source_id is None) == (self.session_id is None):
            raise ValueError("give either `source_id` or `session_id`")
        return self

    def answer(self, compliance: Compliance) -> Pages:
        if self.source_id is not None:
            return compliance.erase(self.source_id, self.reason, self.agent_id)
        return compliance.erase_session(self.session_id or "", self.reason, self.agent_id)

    async def check(self, compliance: Compliance) -> None:
        """Refuses for a legal hold before the answer has begun, while it can still have a status."""
        eraser = await compliance.eraser(self.agent_id)
        if self.source_id is not None:
            return await eraser.check_sender(self.source_id)
        return await eraser.check_session(self.session_id or "")


class HoldOrder(Strict):
    model_config = ConfigDict(
        json_schema_extra={"oneOf": [{"required": [f"{on}_id"]} for on in _HELD_THINGS]}
    )

    source_id: Name | None = Field(
        None, description="A sender, with the sessions that they are in or that name them."
    )
    agent_id: Name | None = Field(None, description="All of one agent's records.")
    session_id: Name | None = Field(None, description="A session, of any agent.")
    reason: Reason

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if len(self._named()) != 1:
            raise ValueError("give one of `source_id`, `agent_id` and `session_id`")
        return self

    def _named(self) -> list[tuple[HeldThing, str]]:
        return [(on, name) for on in _HELD_THINGS if (name := getattr(self, f"{on}_id")) is not None]

    async def answer(self, compliance: Compliance) -> Pages:
        yield [{"hold": await compliance.custodian.place(*self._named()[0], self.reason)}]


class HoldListing(Strict):
    async def answer(self, compliance: Compliance) -> Pages:
        yield [{"holds": await compliance.custodian.listed()}]


class ReleaseOrder(Strict):
    hold_id: Name

    async def answer(self, compliance: Compliance) -> Pages:
        yield [{"released": await compliance.custodian.release(self.hold_id)}]


Query = RecordSearch | Verification | Candidate | Suggestions | SqlQuery
"""It only reads, and leaves at most the record of that."""
Order = ExportOrder | ProofOrder | ErasureOrder | HoldOrder | HoldListing | ReleaseOrder
"""It has something signed or recorded, and so needs the decide stage too."""

REQUEST_AT: dict[str, type[Query | Order]] = {
    "/v1/records/search": RecordSearch,
    "/v1/sql": SqlQuery,
    "/v1/verify": Verification,
    "/v1/policy/replay": Candidate,
    "/v1/policy/suggest": Suggestions,
    "/v1/export": ExportOrder,
    "/v1/proofs": ProofOrder,
    "/v1/erase": ErasureOrder,
    "/v1/holds": HoldListing,
    "/v1/holds/add": HoldOrder,
    "/v1/holds/release": ReleaseOrder,
}


def trail_request(target: str, body: Json | None) -> Query | Order:
    path, _, query = target.partition("?")
    if path not in REQUEST_AT:
        raise Refusal("not_found", f"{path} has no streamed answer")
    return parse_as(REQUEST_AT[path], dict(parse_qsl(query)) if body is None else body)
