"""What agents and operators may ask."""

from typing import Annotated, ClassVar, Final, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from wardstream.errors import Refusal
from wardstream.topics import limits
from wardstream.topics.agents import Agents
from wardstream.topics.components import Bundle, Selector
from wardstream.topics.encoding import Json
from wardstream.topics.fields import (
    DenialReason,
    Description,
    FilePath,
    HeldThing,
    Id,
    Name,
    Reason,
    SeenChanges,
    SessionTags,
    SubjectTags,
    Traceparent,
    at_most_bytes,
    check_json,
    check_limit,
    json_of_at_most,
    user_decision,
)
from wardstream.topics.validation import Strict, describe

DEFAULT_AGENT = "default"
TOOL_RESULT = "tool_result"
REPLY = "reply"
"""The action type of an agent's answer."""
UNSTATED = "unstated"
"""The channel of a sender whose caller does not know it."""

UNLESS_ASKER_SPOKE: Final = "unless_asker_spoke"
Exposure = bool | Literal["unless_asker_spoke"]
DigestForm = Literal["python", "rfc8785"]


def _requires_one_of(*names: str) -> Json:
    return {"anyOf": [{"required": [name]} for name in names]}


class Request(Strict):
    kind: ClassVar[str]

    event_id: Name | None = Field(None, description="Opaque and permanent. A repeat gets the same verdict.")
    agent_id: Name = Field(DEFAULT_AGENT, description="One assistant, or one fleet that shares contacts.")
    digest_form: DigestForm = Field(
        "python", description="How `request_digest` is made. Any language can compute `rfc8785`."
    )
    traceparent: Traceparent | None = Field(
        None, description="The W3C trace context, for the record. It is no part of `request_digest`."
    )


class ClassifyRequest(Request):
    """A message that the agent is about to read."""

    kind = "classify"

    text: Annotated[str, at_most_bytes(limits.TEXT_SIZE)] = Field(description="At most 1 MiB of UTF-8.")
    session_id: Id
    channel_type: Id = Field(description="Where it came from; `tool_result` for a tool's output.")
    source_id: Name | None = Field(
        None, description="The sender; left out for the owner. For a tool's output, whom it is about."
    )
    tool: Name | None = None
    call_id: Id | None = Field(None, description="For a tool's output, the `call_id` of the gated call.")


class GateRequest(Request):
    """An action that the agent plans to take."""

    kind = "gate"
    model_config = ConfigDict(json_schema_extra=_requires_one_of("tool", "action_type"))

    session_id: Id
    tool: Name | None = None
    arguments: Annotated[Json, json_of_at_most(limits.ARGUMENTS_SIZE)] | None = None
    action_type: Id | None = None
    action_description: Description | None = None
    channel_type: Id | None = Field(
        None, description="The asker's channel. Left out, it is taken from who has spoken in the session."
    )
    source_id: Name | None = Field(None, description="Who asked for the action. The owner needs none.")
    caller: Annotated[Json, json_of_at_most(limits.CALLER_SIZE)] | None = Field(
        None,
        description="What the host has authenticated about the asker, for the rules. Never a model's word.",
    )
    workspace: FilePath | None = None
    cwd: FilePath | None = None
    call_id: Id | None = Field(None, description="With the same arguments, it resumes a call that was held.")
    after: list[Id] = Field(
        [], max_length=limits.AFTER_COUNT, description="The `event_id`s of the session's unanswered messages."
    )
    approval: Literal["service", "host"] = Field("service", description="Who asks the user about a prompt.")
    component: Selector | None = Field(None, description="The MCP server, skill or plugin behind the call.")
    exposed: Exposure = Field(
        False,
        description="True if the agent may have read a stranger's words that were not submitted. "
        "`unless_asker_spoke` says so only if the session has no message from the asker. False changes nothing.",
    )

    @model_validator(mode="after")
    def _names_an_action(self) -> Self:
        if self.tool is None and self.action_type is None:
            raise ValueError("give `tool` or `action_type`")
        return self


class ConfirmRequest(Request):
    """The answer to one pending prompt."""

    kind = "confirm"
    model_config = ConfigDict(json_schema_extra=_requires_one_of("approval_id", "action_type"))

    decision: Annotated[str, AfterValidator(user_decision)] = Field(
        description="approve (a), deny (d), always_allow (aa), always_allow_global (aag) or, from an approver, "
        "trust_receiver. In any case. An agent that no longer waits gives withdraw."
    )
    session_id: Id
    approval_id: Name | None = None
    action_type: Id | None = None
    source_id: Name | None = None
    channel_type: Id | None = None
    action_description: Description | None = None
    seen: SeenChanges | None = None
    reason: DenialReason | None = None

    @model_validator(mode="after")
    def _names_a_prompt(self) -> Self:
        if self.approval_id is None and self.action_type is None:
            raise ValueError("give `approval_id`, or `action_type` and `source_id`")
        if self.reason is not None and self.decision != "deny":
            raise ValueError("`reason` goes only with deny")
        return self


class AdmitRequest(Request):
    """A component that the host is about to use, with no call to judge."""

    kind = "admit"

    session_id: Id
    component: Selector


class EvidenceRequest(Request):
    """What is installed in one scope on the agent's machine."""

    kind = "evidence"

    scope: Name
    generation: int = Field(ge=1, lt=2**53, description="Above that of the evidence in force.")
    bundle: Bundle


class ToolDefinition(Strict):
    """A tool as a model is told of it. Any other field, such as MCP's `title`, is only scanned."""

    model_config = ConfigDict(extra="allow")

    name: Name = Field(description="As a gate's `tool` gives it.")
    description: str | None = None
    parameters: Json | None = Field(None, description="The JSON Schema of its arguments.")
    inputSchema: Json | None = Field(None, description="MCP's name for `parameters`.")
    annotations: Json | None = Field(None, description="MCP's hints. They can only raise its risk.")

    @model_validator(mode="after")
    def _has_one_schema(self) -> Self:
        if self.parameters is not None and self.inputSchema is not None:
            raise ValueError("give `parameters` or `inputSchema`, and not both")
        return self

    @property
    def arguments_schema(self) -> Json:
        return self.parameters or self.inputSchema or {}


class ToolsRequest(Request):
    """An agent's tools, so that a profile is inferred for each."""

    kind = "tools"

    tools: list[ToolDefinition] = Field(
        description="At most 1 MiB of JSON.", json_schema_extra={"maxItems": limits.TOOLS_A_REQUEST}
    )

    @field_validator("tools", mode="before")
    @classmethod
    def _is_within_limits(cls, given: object) -> object:
        if isinstance(given, list):
            check_limit(len(given), limits.TOOLS_A_REQUEST, "tools")
            check_json(given, limits.TOOLS_SIZE)
        return given

    @field_validator("tools")
    @classmethod
    def _names_each_once(cls, tools: list[ToolDefinition]) -> list[ToolDefinition]:
        if len({tool.name for tool in tools}) < len(tools):
            raise ValueError("two tools have the same name")
        return tools


class ForgetToolRequest(Request):
    """Remove a registered tool."""

    kind = "tool_forget"

    tool: Name


class Gap(Strict):
    """What went on with no verdict in one session, in shadow mode, while the service could not be reached."""

    since: float = Field(ge=0, lt=1e11, description="Unix time in seconds, by the client's clock.")
    until: float = Field(ge=0, lt=1e11)
    calls: int = Field(ge=0, lt=2**53)
    messages: int = Field(ge=0, lt=2**53)


class UnscannedRequest(Request):
    """A tool's result reached the model with no verdict, or all that is in `gap` had none."""

    kind = "unscanned"

    session_id: Id
    tool: Id | None = None
    gap: Gap | None = None


class ClearSessionRequest(Request):
    """Remove a session's marks."""

    kind = "session_clear"

    session_id: Id
    seen: Annotated[list[Id], Field(max_length=16)] | None = Field(
        None, description="The events that were shown. A mark that another has set, or set again, stays."
    )


class BlockContactRequest(Request):
    """Block a sender's messages and calls, whether or not they have written yet."""

    kind = "contact_block"

    source_id: Name


class TrustContactRequest(Request):
    """Trust a sender, as `trusted` in `trust.contacts` does."""

    kind = "contact_trust"

    source_id: Name


class ResetContactRequest(Request):
    """Take back an approver's block or trust, and the sender's count towards promotion."""

    kind = "contact_reset"

    source_id: Name


class RevokeRuleRequest(Request):
    """Remove a learned rule."""

    kind = "rule_revoke"

    rule_id: Name


class TrustReceiversRequest(Request):
    """Trust the unknown receivers of a call that a host asked its own user about."""

    kind = "receiver_trust"

    offer_id: Name = Field(description="From the verdict on that call.")


class RevokeReceiverRequest(Request):
    """Stop trusting a receiver."""

    kind = "receiver_revoke"

    receiver_id: Name


class PolicyRequest(Request):
    """Put a policy revision in force on one partition."""

    kind = "policy"

    revision: int = Field(ge=1, lt=2**53)
    document: Annotated[Json, json_of_at_most(limits.POLICY_SIZE)]
    replaces: int | None = Field(None, description="It is refused if another revision is in force.")


class EraseRequest(Request):
    """Erase what one partition holds of a sender or of sessions. The topic outlasts it, so no id is spelt out."""

    kind = "erase"

    salt: Name | None = None
    source_digest: Name | None = Field(
        None, description="SHA-256, in hex, of the salt and then the normalised `source_id`."
    )
    as_receiver: list[Name] = Field([], max_length=8, description="Fingerprints of the sender's address.")
    only_agent: Name | None = Field(None, description="Of the sender.")
    is_glob: bool = Field(False, description="Whether `*` in `only_agent` is a wildcard.")
    sessions: SessionTags = Field([], description="All of their records.")
    calls_in: SessionTags = Field([], description="Their calls and results that name no sender.")
    results_in: SessionTags = Field([], description="Only what their results vouch for.")
    naming: SubjectTags = Field(
        [], description="Of the accesses and the released holds that name the sender."
    )
    holds_checked: list[Name] = Field(
        [], max_length=limits.LEGAL_HOLDS, description="The legal holds that it was found not to touch."
    )
    reason: Reason

    @property
    def agents(self) -> Agents | None:
        return None if self.only_agent is None else Agents(self.only_agent, self.is_glob)


class HoldRequest(Request):
    """Put a legal hold in force on one partition."""

    kind = "hold"

    hold_id: str = Field(pattern="^hold-[0-9a-f]{12}$")
    on: HeldThing
    name: Name
    reason: Reason
    placed_at: Name
    placed_by: Name | None = None
    tags: SubjectTags = Field([], description="Those that the archive has for the sender.")
    sessions: list[str] = Field(
        [], max_length=limits.SESSIONS_A_HOLD, description="Those that only name the sender."
    )


class ReleaseHoldRequest(Request):
    """End a legal hold on one partition."""

    kind = "hold_release"

    hold_id: Name


class CheckpointRequest(Request):
    """Ask for a signed checkpoint over every record of one partition so far."""

    kind = "checkpoint"


class ExportRequest(Request):
    """Record that an export was made, and sign its manifest."""

    kind = "export"

    manifest_sha256: str = Field(pattern="^[0-9a-f]{64}$")


AccessAction = Literal[
    "search", "export", "sql", "replay", "sign_in", "token_create", "token_rotate", "token_revoke"
]


class AccessRequest(Request):
    """Record that someone has looked at the trail, or that a token has changed."""

    kind = "access"

    action: AccessAction
    details: Annotated[Json, json_of_at_most(limits.ACCESS_SIZE)]
    count: int | None = Field(None, ge=0, lt=2**53, description="How many rows are given out.")


class TrailQuery(Request):
    """Ask for a chain's length, keys and newest checkpoint. It leaves no record."""

    kind = "trail_status"


class ApprovalQuery(Request):
    """Ask how a prompt stands. It decides nothing, so it leaves no record."""

    kind = "approval_status"

    approval_id: Name


class LeaseRequest(Request):
    """Have a prompt expire unless this is sent again in time. It leaves no record."""

    kind = "lease"

    approval_id: Name
    gate_event_id: Name = Field(description="The `event_id` of the gate that waits.")
    seconds: float = Field(limits.LEASE_SECONDS, gt=0, le=3600)


class EvidenceQuery(Request):
    """Ask what evidence is in force for a scope. It leaves no record."""

    kind = "evidence_status"

    scope: Name


class Ping(Request):
    """Ask whether a partition gives verdicts, and under which policy. It leaves no record."""

    kind = "ping"


REQUEST_TYPES: dict[str, type[Request]] = {model.kind: model for model in Request.__subclasses__()}


def parse_request(kind: str, fields: Json) -> Request:
    model = REQUEST_TYPES[kind]
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        too_large = error.errors()[0]["type"] == "too_large"
        raise Refusal("too_large" if too_large else "invalid_request", describe(error, model)) from None
