"""Which records a reader wants."""

from typing import Literal, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict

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
    "key_change",
    "erasure",
    "export",
]
Decision = Literal["pass", "flag", "block", "allow", "prompt_user", "deny", "refused"]

EVENT_TYPES: tuple[str, ...] = get_args(EventType)
DECISIONS: tuple[str, ...] = get_args(Decision)


class RecordFilter(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    source: str | None = None
    session: str | None = None
    agent: str | None = None
    event_type: EventType | None = None
    decision: Decision | None = None
    would_be: Decision | None = None
