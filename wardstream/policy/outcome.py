"""What goes into a decision besides the event, the tables and the policy, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from wardstream.policy.state import Change, Session
from wardstream.topics.encoding import Json
from wardstream.topics.verdicts import Answer


@dataclass(frozen=True, slots=True)
class Moment:
    """What only the runtime knows."""

    now_us: int
    partition: int
    unique: str
    """Never the same for two records; new ids are made from it."""
    undecided_messages: bool = False
    """Whether a message that the action lists in `after` has no verdict yet."""


class Summary(TypedDict, total=False):
    """The rules' share of a record's permanent header. Nothing personal belongs here."""

    session_id: str | None
    related: dict[str, str | None]
    channel: str | None
    tool: str | None
    decision: str
    reasons: Sequence[str]
    effects: Sequence[str]
    marks: Sequence[str]
    risk: str
    trust: str
    effective_trust: str
    score_ppm: int | None
    model: str | None


@dataclass(frozen=True, slots=True)
class Outcome:
    kind: str
    answer: Answer
    summary: Summary
    details: Json = field(default_factory=dict)
    """The rules' share of the record's erasable content."""
    changes: Sequence[Change] = ()


def marks_of(session: Session) -> list[str]:
    marks = {"elevated": session.elevated_by, "mismatch": session.mismatch_by}
    return [mark for mark, event_id in marks.items() if event_id]
