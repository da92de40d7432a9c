"""What the legal holds in force keep from erasure."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from wardstream.errors import Refusal
from wardstream.policy.state.rows import LegalHold
from wardstream.policy.state.tables import Tables

_ID_PREFIX = "hold-"


def hold_id_of(tag: str) -> str:
    return _ID_PREFIX + tag


def own_tag(hold: LegalHold) -> str:
    """The `subject` of the hold's own records, which may name a person."""
    return hold.hold_id.removeprefix(_ID_PREFIX)


def refusal_for(hold: LegalHold) -> Refusal:
    """It is kept in a record, so it names nobody."""
    of_sender = "a sender, with the sessions that they are in or that name them"
    what = of_sender if hold.on == "source" else f"the {hold.on} {hold.name!r}"
    return Refusal(
        "legal_hold",
        f"this would erase what legal hold {hold.hold_id} keeps: {what}; see `wardstream hold list`",
    )


class Holds(NamedTuple):
    """Each hold by its id, and by what it can be told from in a record's header."""

    by_id: dict[str, LegalHold]
    by_name: dict[tuple[str, str], LegalHold]
    by_tag: dict[str, LegalHold]

    @classmethod
    def in_force(cls, of_chains: Iterable[Tables]) -> Self:
        of_chains = list(of_chains)
        by_id = {key[1]: hold for tables in of_chains for key, hold in tables.legal_holds.items()}
        by_name = {("session", name): hold for hold in by_id.values() for name in hold.sessions}
        by_name |= {(hold.on, hold.name): hold for hold in by_id.values()}
        by_tag = {tag: hold for hold in by_id.values() for tag in hold.tags}
        for tables in of_chains if any(hold.on == "source" for hold in by_id.values()) else ():
            for key in tables.subjects:
                if hold := by_name.get(("source", key[1])):
                    by_tag[tables.subjects[key].tag] = hold
        return cls(by_id, by_name, by_tag)

    def named(self, on: str) -> list[str]:
        return sorted(name for kind, name in self.by_name if kind == on)

    def on_record(self, agent_id: str, session_id: str, subject: str) -> LegalHold | None:
        return (
            self.by_name.get(("agent", agent_id))
            or self.by_name.get(("session", session_id))
            or self.by_tag.get(subject)
        )
