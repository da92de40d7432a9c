"""One partition's tables. They change only when a record is folded in, so the log can rebuild them."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypedDict, TypeVar

from wardstream.errors import WardstreamError
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.senders.speakers import Speaker
from wardstream.policy.state.knowledge import Facts, History
from wardstream.policy.state.layers import Table
from wardstream.policy.state.rows import (
    ANY_CALL,
    Approval,
    Contact,
    Evidence,
    LearnedRule,
    LegalHold,
    Offer,
    Override,
    Rate,
    Receiver,
    RegisteredTool,
    Row,
    Session,
    Subject,
    Tally,
)
from wardstream.policy.state.scripts import Scripts
from wardstream.topics import limits
from wardstream.topics.components import Bundle
from wardstream.topics.encoding import Json

State = TypeVar("State")

SETTLED_APPROVALS_KEPT = 10_000
_TABLE_OF_ROW = {
    Subject: "subjects",
    Contact: "contacts",
    Session: "sessions",
    Approval: "approvals",
    LearnedRule: "rules",
    Receiver: "receivers",
    Offer: "offers",
    Rate: "rates",
    Origins: "origins",
    Scripts: "scripts",
    Facts: "facts",
    History: "histories",
    Evidence: "evidence",
    RegisteredTool: "tools",
    LegalHold: "legal_holds",
}
_ROW_OF_TABLE: dict[str, Any] = {table: row_type for row_type, table in _TABLE_OF_ROW.items()}
LARGE_TABLES: dict[str, Any] = {
    _TABLE_OF_ROW[row_type]: row_type
    for row_type in (Subject, Contact, Session, Rate, Origins, Scripts, Facts, History)
}
"""They grow with the sessions and the senders, so memory has only their latest changes."""


class Change(TypedDict):
    table: str
    key: str
    row: Json | None


def put(key: str, row: Row) -> Change:
    return {"table": _TABLE_OF_ROW[type(row)], "key": key, "row": row._asdict()}


def drop(key: str, row: Row) -> Change:
    return {"table": _TABLE_OF_ROW[type(row)], "key": key, "row": None}


def merge_into(table: str, session_id: str, addition: Json) -> list[Change]:
    """For the tables where a change is merged into its row, so that a record holds only what is new."""
    return [{"table": table, "key": session_id, "row": addition}] if addition else []


def add_origins(session_id: str, addition: Json) -> list[Change]:
    return merge_into("origins", session_id, addition)


def load_state(state_type: Callable[..., State], stored: Json) -> State:
    """By field name, so no field of stored state is ever renamed, and a new one has a default."""
    try:
        return state_type(**stored)
    except TypeError:
        # To pass over it could lose a mark, and the next snapshot would make that final.
        if unknown := stored.keys() - state_type.__annotations__.keys():
            raise needs_newer(f"the field {min(unknown)!a}") from None
        raise


def row_loader(row_type: Any, fields: Sequence[str]) -> Callable[[list[Any]], Any]:
    """For rows that are stored as the values of these fields."""
    if unknown := set(fields) - set(row_type._fields):
        raise needs_newer(f"the field {min(unknown)!a}")
    is_current = tuple(fields) == row_type._fields
    speakers_at = fields.index("speakers") if row_type is Origins else None

    def load(values: list[Any]) -> Any:
        if speakers_at is not None and values[speakers_at] is not None:
            values[speakers_at] = tuple(Speaker(*one) for one in values[speakers_at])
        return row_type._make(values) if is_current else row_type(**dict(zip(fields, values, strict=True)))

    return load


def needs_newer(what: str) -> WardstreamError:
    return WardstreamError(f"the stored state has {what}, which needs a newer wardstream")


class Tables:
    """Every key is (agent id, key). Rows are immutable, so a shallow copy is a consistent snapshot."""

    def __init__(self) -> None:
        self.secret = ""
        """Keys the digests in the rows. The log keeps it beside its records, and none of them holds it."""
        self.subjects: Table[Subject] = Table()
        self.contacts: Table[Contact] = Table()
        self.sessions: Table[Session] = Table()
        self.approvals: dict[tuple[str, str], Approval] = {}
        self.rules: dict[tuple[str, str], LearnedRule] = {}
        self.receivers: dict[tuple[str, str], Receiver] = {}
        self.offers: dict[tuple[str, str], Offer] = {}
        self._receivers_of_agent: dict[str, Tally] = {}
        self.rates: Table[Rate] = Table()
        self.origins: Table[Origins] = Table()
        self.scripts: Table[Scripts] = Table()
        self.facts: Table[Facts] = Table()
        self.histories: Table[History] = Table()
        self.evidence: dict[tuple[str, str], Evidence] = {}
        self.tools: dict[tuple[str, str], RegisteredTool] = {}
        self.legal_holds: dict[tuple[str, str], LegalHold] = {}
        self.tool_counts: Counter[str] = Counter()
        self._bundles: dict[tuple[str, str], Bundle] = {}
        self._agent_of_approval: dict[str, str] = {}
        self._pending_by_session: dict[tuple[str, str], dict[str, None]] = {}
        self._deadlines: list[tuple[int, str, str]] = []
        self._settled: OrderedDict[tuple[str, str], None] = OrderedDict()
        self._prompts_by_call: dict[tuple[str, str, str | None], dict[str, str]] = {}

    def session(self, agent_id: str, session_id: str) -> Session:
        return self.sessions.get((agent_id, session_id), Session())

    def override_of(self, agent_id: str, source_id: str | None) -> Override | None:
        contact = self.contacts.get((agent_id, source_id or ""))
        return contact.override if contact else None

    def bundle(self, key: tuple[str, str]) -> Bundle:
        """Parsed at first use, since most scopes are idle."""
        if key not in self._bundles:
            self._bundles[key] = Bundle.model_validate(self.evidence[key].bundle)
        return self._bundles[key]

    def receivers_of(self, agent_id: str) -> Tally:
        return self._receivers_of_agent.get(agent_id, Tally())

    def agent_of_approval(self, approval_id: str) -> str | None:
        return self._agent_of_approval.get(approval_id)

    def pending_in(self, agent_id: str, session_id: str) -> dict[str, Approval]:
        """The session's open prompts by id, oldest first."""
        ids = self._pending_by_session.get((agent_id, session_id), ())
        return {approval_id: self.approvals[agent_id, approval_id] for approval_id in ids}

    def prompts_of_call(self, agent_id: str, session_id: str, call_id: str | None) -> Mapping[str, str]:
        """The id of the latest prompt for each `call_key` that has had this call id."""
        return self._prompts_by_call.get((agent_id, session_id, call_id), {})

    def blank_approval(self, key: tuple[str, str], *, keeps_denial: bool) -> None:
        approval = self.approvals[key]
        self._unindex_call(*key, approval)
        is_kept = keeps_denial and approval.status == "denied" and approval.call_key is not None
        self.approvals[key] = approval.blanked()._replace(call_key=ANY_CALL if is_kept else None)
        self._index_call(*key, self.approvals[key])

    def pending(self) -> Iterator[tuple[str, str, Approval]]:
        for (agent_id, _), ids in self._pending_by_session.items():
            yield from ((agent_id, approval_id, self.approvals[agent_id, approval_id]) for approval_id in ids)

    def next_overdue(self, now_us: int) -> tuple[str, str] | None:
        """The key of a pending approval whose time is up."""
        if self._deadlines and self._deadlines[0][0] <= now_us:
            return self._deadlines[0][1:]
        return None

    def apply(self, agent_id: str, change: Change, now_us: int = 0) -> None:
        if (row_type := _ROW_OF_TABLE.get(change["table"])) is None:
            raise needs_newer(f"the table {change['table']!a}")
        table, key = getattr(self, change["table"]), (agent_id, change["key"])
        if change["table"] in LARGE_TABLES:
            if change["row"] is None:
                del table[key]
            elif row_type is Origins:
                table[key] = (table.get(key) or Origins()).merged(change["row"], now_us)
            elif row_type in (Scripts, Facts, History):
                table[key] = (table.get(key) or row_type()).merged(change["row"])
            else:
                table[key] = load_state(row_type, change["row"])
            return
        # Order of last change, so that a snapshot gives back the order in which approvals were settled.
        before = table.pop(key, None)
        if table is self.evidence:
            self._bundles.pop(key, None)
        if table is self.tools:
            self.tool_counts[agent_id] += (change["row"] is not None) - (before is not None)
        if isinstance(before, Approval):
            self._unindex_call(*key, before)
        if change["row"] is not None:
            row = table[key] = load_state(row_type, change["row"])
            if isinstance(row, Approval):
                self._index_approval(agent_id, change["key"], row)
        if table is self.receivers:
            added = (key in table) - (before is not None)
            self._receivers_of_agent[agent_id] = self.receivers_of(agent_id).changed(change["key"], added)
        if len(self.offers) > limits.OFFERS_KEPT:
            del self.offers[next(iter(self.offers))]

    def frozen_rows(self) -> Iterator[tuple[str, Change]]:
        """Changes that rebuild the tables as they are at this call, however they change meanwhile."""
        large = [table.copy() for table in self.large().values()]
        rows = ((agent, put(key, row)) for table in large for (agent, key), row in sorted(table.items()))
        return chain(self.small_rows(), rows)

    def small_rows(self) -> Iterator[tuple[str, Change]]:
        """The same, for the tables that are wholly in memory."""
        copies = [getattr(self, table).copy() for table in _ROW_OF_TABLE if table not in LARGE_TABLES]
        return ((agent_id, put(key, row)) for table in copies for (agent_id, key), row in table.items())

    def large(self) -> dict[str, Table[Any]]:
        return {name: getattr(self, name) for name in LARGE_TABLES}

    def as_they_are(self) -> "Tables":
        """For a rewrite to read. It has only the large tables."""
        copied = Tables()
        vars(copied).update({name: table.copy() for name, table in self.large().items()})
        return copied

    def _index_approval(self, agent_id: str, approval_id: str, approval: Approval) -> None:
        self._agent_of_approval[approval_id] = agent_id
        session = (agent_id, approval.session_id)
        self._index_call(agent_id, approval_id, approval)
        pending = self._pending_by_session.setdefault(session, {})
        if approval.status == "pending":
            pending[approval_id] = None
            heapq.heappush(self._deadlines, (approval.expires_us, agent_id, approval_id))
            return
        pending.pop(approval_id, None)
        if not pending:
            del self._pending_by_session[session]
        self._settled[agent_id, approval_id] = None
        self._settled.move_to_end((agent_id, approval_id))
        if len(self._settled) > SETTLED_APPROVALS_KEPT:
            forgotten, _ = self._settled.popitem(last=False)
            self._unindex_call(*forgotten, self.approvals.pop(forgotten))
            del self._agent_of_approval[forgotten[1]]
        while self._deadlines and not self._is_pending(self._deadlines[0][1:]):
            heapq.heappop(self._deadlines)

    def _index_call(self, agent_id: str, approval_id: str, approval: Approval) -> None:
        if approval.call_key is not None:
            call = (agent_id, approval.session_id, approval.call_id)
            self._prompts_by_call.setdefault(call, {})[approval.call_key] = approval_id

    def _unindex_call(self, agent_id: str, approval_id: str, approval: Approval) -> None:
        call = (agent_id, approval.session_id, approval.call_id)
        prompts = self._prompts_by_call.get(call, {})
        if approval.call_key is not None and prompts.get(approval.call_key) == approval_id:
            del prompts[approval.call_key]
            if not prompts:
                del self._prompts_by_call[call]

    def _is_pending(self, key: tuple[str, str]) -> bool:
        return key in self.approvals and self.approvals[key].status == "pending"
