"""Which records a reader wants."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field

from wardstream.topics.fields import TRACEPARENT, Name
from wardstream.topics.kinds import KINDS
from wardstream.topics.validation import Strict

EFFECTS_OF_EVENT_TYPE = {
    "trust_update": ["promotion", "demotion", "override", "mismatch"],
    "allowlist_creation": ["allowlist_creation"],
    "receiver_trust": ["receiver_trust"],
}
"""These pick the records that made such a change, whatever their kind."""
EVENT_TYPES = tuple(dict.fromkeys([*(kind.name for kind in KINDS), *EFFECTS_OF_EVENT_TYPE]))
if TYPE_CHECKING:
    EventType = str
else:
    EventType = Literal[EVENT_TYPES]

Decision = Literal["pass", "flag", "block", "allow", "prompt_user", "deny", "refused"]
DECISIONS: tuple[str, ...] = get_args(Decision)


def _from_iso(given: object) -> object:
    """pydantic would read 20260301 as Unix time, and so pick other records without a word."""
    if isinstance(given, datetime):
        return given
    try:
        return datetime.fromisoformat(given.upper() if isinstance(given, str) else "")
    except ValueError:
        raise ValueError("must be an ISO 8601 time with a zone, such as 2026-03-01T14:30:00Z") from None


def _trace_id(given: str) -> str:
    text = given.strip().lower()
    if not (found := TRACEPARENT.fullmatch(text) or TRACEPARENT.fullmatch(f"00-{text}-{1:016}-00")):
        raise ValueError("must be a trace id of 32 hex digits, or a whole traceparent")
    return found[1]


Time = Annotated[AwareDatetime, BeforeValidator(_from_iso)]


class RecordFilter(Strict):
    since: Time | None = None
    until: Time | None = None
    source: str | None = None
    subject: Name | None = Field(None, description="A person's id: all that is from, to or about them.")
    session: str | None = None
    agent: str | None = None
    agents: str | None = Field(None, description="A glob of agents, in which only `*` is special.")
    event_type: EventType | None = None
    decision: Decision | None = None
    would_be: Decision | None = None
    event: str | None = Field(None, description="A whole event id.")
    rule: Name | None = Field(None, description="The id of a rule that decided, or that a finding names.")
    finding: Name | None = Field(None, description="A finding's code, or any other of a record's `reasons`.")
    trace: Annotated[str, AfterValidator(_trace_id)] | None = Field(
        None, description="A trace id, or a whole traceparent."
    )
