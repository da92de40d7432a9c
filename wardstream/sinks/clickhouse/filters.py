"""Which records a reader wants."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AwareDatetime, BeforeValidator

from wardstream.topics.validation import Strict

EventType = Literal[
    "classify",
    "action_gate",
    "action_confirm",
    "trust_update",
    "allowlist_creation",
    "admission",
    "evidence",
    "unscanned",
    "approval_expiry",
    "session_clear",
    "rule_revoke",
    "policy",
    "refusal",
    "log_recovery",
    "genesis",
    "checkpoint",
    "snapshot",
    "clock_step",
    "fresh_start",
    "key_change",
    "key_revocation",
    "erasure",
    "export",
]
Decision = Literal["pass", "flag", "block", "allow", "prompt_user", "deny", "refused"]

EVENT_TYPES: tuple[str, ...] = get_args(EventType)
DECISIONS: tuple[str, ...] = get_args(Decision)


def _from_iso(given: object) -> object:
    """pydantic would read 20260301 as Unix time, and so pick other records without a word."""
    if isinstance(given, datetime):
        return given
    try:
        return datetime.fromisoformat(given.upper() if isinstance(given, str) else "")
    except ValueError:
        raise ValueError("must be an ISO 8601 time with a zone, such as 2026-03-01T14:30:00Z") from None


Time = Annotated[AwareDatetime, BeforeValidator(_from_iso)]


class RecordFilter(Strict):
    since: Time | None = None
    until: Time | None = None
    source: str | None = None
    session: str | None = None
    agent: str | None = None
    event_type: EventType | None = None
    decision: Decision | None = None
    would_be: Decision | None = None
