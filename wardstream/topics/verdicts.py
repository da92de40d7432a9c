"""What comes back. An answer is the rules' part; a receipt ties it to its request and its record."""

from collections.abc import Sequence
from typing import Annotated, Final, Literal

from pydantic import BaseModel, ConfigDict, Field

from wardstream.errors import Refusal
from wardstream.topics.encoding import Json
from wardstream.topics.fields import UserDecision

Trust = Literal["untrusted", "low", "medium", "high"]
Risk = Literal["low", "medium", "high", "critical"]
Recommendation = Literal["allow", "prompt_user", "block"]
MessageDecision = Literal["pass", "flag", "block"]
ApprovalStatus = Literal["pending", "approved", "denied", "expired"]
ProfileOrigin = Literal["written", "built_in", "inferred", "none"]
Coverage = Literal["address", "site", "page", "mention"]
APPROVAL_ENDED: Final = "approval_ended"


class Reply(BaseModel):
    # A client must keep working when a later service adds a field.
    model_config = ConfigDict(extra="allow", frozen=True)


class Finding(Reply):
    """What one check found. `outcome` is the mildest answer that it leaves."""

    code: str
    outcome: str
    rule_id: str | None = None
    argument: str | None = None


class ChangedGround(Reply):
    """One way in which a held call has got worse since it was held."""

    code: str = Field(description="`blocked` when the call may no longer run.")
    text: str


class Thresholds(Reply):
    block: float
    flag: float


class AdmissionNote(Reply):
    """How the policy on components judged this one."""

    blocked: bool
    code: str
    rules: list[str]
    why: str
    evidence: str | None = Field(description="The digest of the bundle that was used, if there is one.")


class RecordRef(Reply):
    """Where a verdict stands in the trail."""

    log_id: str
    chain: int
    seq: int
    hash: str


class Receipt(Reply):
    kind: str
    event_id: str
    agent_id: str
    request_digest: str
    policy_revision: int
    record: RecordRef
    replayed: bool = Field(description="True when this is the stored verdict of an earlier, equal request.")


class Answer(Reply):
    explanation: str = Field(description="One sentence that a person can act on.")


_EnforcesNothing = Annotated[
    bool, Field(description="True only if this policy would stop no message and no call of this agent.")
]


class MessageAnswer(Answer):
    decision: MessageDecision
    enforced: bool = Field(description="False in shadow mode, where everything passes.")
    enforces_nothing: _EnforcesNothing = False
    would_be: MessageDecision
    score: float | None
    label: Literal["benign", "injection"] | None
    model: str | None
    trust_level: Trust | Literal["blocked"]
    threshold_applied: Thresholds | None
    is_first_contact: bool
    content_source_mismatch: bool
    elevated_scrutiny: bool
    reason: str | None
    span: list[int] | None = Field(description="Start and end, in characters, of the suspicious passage.")
    removed: list[list[int]] = Field(
        [],
        description="Start and end, in characters, of each passage to cut out of a text that is flagged or blocked."
        " It is the whole text unless `remainder_passed`.",
    )
    remainder_passed: bool = Field(
        False, description="Whether the text passed a second scan, with a notice in the place of each cut."
    )
    findings: list[Finding]


class ActionAnswer(Answer):
    recommendation: Recommendation
    enforced: bool = Field(description="False in shadow mode, where everything is allowed.")
    enforces_nothing: _EnforcesNothing = False
    would_be: Recommendation
    risk_level: Risk
    reason: str
    trust_level: Trust
    effective_trust_level: Trust
    elevated_scrutiny: bool
    content_source_mismatch: bool
    allowlisted: bool
    allowlist_rule_id: str | None
    allowlist_source: Literal["db", "config"] | None
    approval_id: str | None
    admission: AdmissionNote | None = None
    findings: list[Finding]
    advice: str | None = Field(None, description="For the model, from the rules that hold or block the call.")
    offer_id: str | None = Field(None, description="After a host's own prompt, for /v1/receivers/trust.")


class AdmitAnswer(Answer):
    recommendation: Recommendation
    enforced: bool
    would_be: Recommendation
    admission: AdmissionNote | None
    findings: list[Finding]


class ConfirmAnswer(Answer):
    status: Literal["recorded"] = "recorded"
    decision: Literal["allow", "deny"]
    user_decision: UserDecision
    approval_id: str
    allowlist_created: bool
    allowlist_rule_id: str | None
    guard_applied: bool
    guard_reason: str | None
    changes: list[ChangedGround] = []
    is_still_pending: bool = Field(False, description="The approval did not cover `changes`: answer again.")
    receiver_ids: list[str] = Field([], description="Those that `trust_receiver` has trusted.")


class ClearAnswer(Answer):
    marks: list[str] = Field(description="Those that stay.")


class TrustAnswer(Answer):
    receiver_ids: list[str]


class ProfiledTool(Reply):
    """The profile that a tool's calls are judged by."""

    name: str
    origin: ProfileOrigin
    action_type: str | None = Field(description="Null where each call's command or path decides.")
    risk_level: Risk | None = Field(description="The least that a call can have.")
    profile: Json = Field(description="Its other keys, as in the policy's `tools`.")
    reasons: list[str]
    is_suspicious: bool = Field(
        description="A definition of it looked like an injection, or was not scanned."
    )


class ToolsAnswer(Answer):
    tools: list[ProfiledTool]
    findings: list[Finding] = Field(description="The `argument` of each is a tool's name.")


class ClassifyVerdict(MessageAnswer, Receipt):
    """The verdict on a message."""


class GateVerdict(ActionAnswer, Receipt):
    """The verdict on an action."""


class ConfirmVerdict(ConfirmAnswer, Receipt):
    """The record of an answer to a prompt."""


class AdmitVerdict(AdmitAnswer, Receipt):
    """The verdict on a component."""


class ToolsVerdict(ToolsAnswer, Receipt):
    """The record of a registration."""


class TrustVerdict(TrustAnswer, Receipt):
    """The record of receivers that were trusted after a host's own prompt."""


class ClearVerdict(ClearAnswer, Receipt):
    """The record of marks that were cleared."""


class ApprovalState(Reply):
    approval_id: str
    agent_id: str
    session_id: str
    status: ApprovalStatus
    expires_at: float = Field(description="Unix time in seconds.")
    gate_event_id: str | None = Field(
        None, description="The latest gate that was given this prompt. Only its sender may run the call."
    )
    answer: UserDecision | None = Field(None, description="The answer that ended it, as it was granted.")
    answered_by: str | None = Field(None, description="The name of the token that gave that answer.")
    answered_at: float | None = Field(None, description="Unix time in seconds.")
    is_relayed: bool = Field(False, description="The answer came from the agent, and not from an approver.")
    reason: str | None = Field(None, description="Why it was denied, in the words of whoever denied it.")


class ApprovalReply(Reply):
    """The reply to an `approval_status` event."""

    event_id: str
    approval: ApprovalState


class ApprovalNotice(Reply):
    """A prompt was answered or has expired. It comes unasked, on every partition of `verdicts`, and may come twice."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    kind: Literal["approval_ended"] = APPROVAL_ENDED
    event_id: str = Field(description="The `approval_id`, so that it is taken for no request's reply.")
    agent_id: str
    request_digest: None = None
    approval: ApprovalState


class Health(Reply):
    status: Literal["ok"] = "ok"
    partitions: int
    policy_revision: int


def health_of(pings: Sequence[Json]) -> Health:
    """From every partition's reply to a ping."""
    revision = min(reply["policy_revision"] for reply in pings)
    if revision == 0:
        raise Refusal("no_policy", "a partition has no policy: run `wardstream policy publish`")
    return Health(partitions=len(pings), policy_revision=revision)


class Cause(Reply):
    code: str
    message: str


class RefusalReply(Reply):
    """No verdict. On a topic it also carries the request's ids, where they could be read, and `record`."""

    error: Cause
