"""Every kind of record, and the request that asks for it. Whoever needs a list of kinds reads it here.

A kind's logic is in a module of its name: in `policy/kinds/` if the rules decide it for one agent, or in
`streams/decide/kinds/` if it changes a whole chain.
"""

from enum import Enum, auto
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from pydantic import BaseModel

from wardstream.topics import requests
from wardstream.topics.names import Topic
from wardstream.topics.verdicts import AdmitVerdict, ClearVerdict, ToolsVerdict, TrustVerdict


class About(Enum):
    """What a record is about, which settles who may erase it and how it is exported."""

    MESSAGE = auto()
    """It is erased with its session and, if it is a tool's result, with the session's calls."""
    CALL = auto()
    """It is erased with its session, and with the session's calls."""
    SESSION = auto()
    """It is erased with its session."""
    AGENT = auto()
    POLICY = auto()
    TRAIL = auto()


class Route(NamedTuple):
    """A POST that the gateway only passes on: from an approver to `control`, or else from an agent."""

    path: str
    reply: type[BaseModel] | None = None
    operation: str | None = None
    """Its name in the OpenAPI document, where that is not the request's kind."""


class Asked(NamedTuple):
    request: type[requests.Request]
    topics: tuple[Topic, ...]
    """Agents may write `messages` and `actions` only, so the topic tells an operator from an agent."""
    route: Route | None = None


class Kind(NamedTuple):
    name: str
    about: About
    asked: Asked | None = None
    """None where the decide stage writes it unasked."""
    is_verdict: bool = False
    """A policy decides it, so a replay reports on it."""
    has_marks: bool = False
    """Its header lists its session's marks. The archive's `sessions` view counts these, so a new one is a migration."""
    is_routine: bool = False
    """It comes even when no agent does anything, so listings for people leave it out."""


MESSAGE = "classify"
TOOLS = "tools"
REFUSAL = "refusal"
POLICY = "policy"
ERASURE = "erasure"
GENESIS = "genesis"
CHECKPOINT = "checkpoint"
KEY_CHANGE = "key_change"
KEY_REVOCATION = "key_revocation"
FRESH_START = "fresh_start"
MIGRATION = "migration"
ACCESS = "access"
HOLD = "hold"
HOLD_RELEASE = "hold_release"

_MESSAGES, _ACTIONS, _CONTROL = (Topic.MESSAGES,), (Topic.ACTIONS,), (Topic.CONTROL,)

KINDS = (
    Kind(MESSAGE, About.MESSAGE, Asked(requests.ClassifyRequest, _MESSAGES), is_verdict=True, has_marks=True),
    Kind("action_gate", About.CALL, Asked(requests.GateRequest, _ACTIONS), is_verdict=True, has_marks=True),
    Kind(
        "action_confirm",
        About.CALL,
        Asked(requests.ConfirmRequest, _ACTIONS + _CONTROL),
        is_verdict=True,
        has_marks=True,
    ),
    Kind("approval_expiry", About.CALL, has_marks=True),
    Kind(
        "session_clear",
        About.SESSION,
        Asked(
            requests.ClearSessionRequest, _CONTROL, Route("/v1/sessions/clear", ClearVerdict, "clear_session")
        ),
        has_marks=True,
    ),
    Kind(
        "contact_block",
        About.AGENT,
        Asked(requests.BlockContactRequest, _CONTROL, Route("/v1/contacts/block", operation="block_contact")),
    ),
    Kind(
        "contact_trust",
        About.AGENT,
        Asked(requests.TrustContactRequest, _CONTROL, Route("/v1/contacts/trust", operation="trust_contact")),
    ),
    Kind(
        "contact_reset",
        About.AGENT,
        Asked(requests.ResetContactRequest, _CONTROL, Route("/v1/contacts/reset", operation="reset_contact")),
    ),
    Kind(
        "rule_revoke",
        About.AGENT,
        Asked(requests.RevokeRuleRequest, _CONTROL, Route("/v1/allowlist/revoke", operation="revoke_rule")),
    ),
    Kind(
        "receiver_trust",
        About.CALL,
        Asked(
            requests.TrustReceiversRequest,
            _CONTROL,
            Route("/v1/receivers/trust", TrustVerdict, "trust_receivers"),
        ),
    ),
    Kind(
        "receiver_revoke",
        About.AGENT,
        Asked(
            requests.RevokeReceiverRequest,
            _CONTROL,
            Route("/v1/receivers/revoke", operation="revoke_receiver"),
        ),
    ),
    Kind(
        "admission",
        About.SESSION,
        Asked(requests.AdmitRequest, _ACTIONS, Route("/v1/admit", AdmitVerdict)),
        is_verdict=True,
    ),
    Kind("evidence", About.AGENT, Asked(requests.EvidenceRequest, _ACTIONS, Route("/v1/evidence"))),
    Kind(
        "unscanned",
        About.SESSION,
        Asked(requests.UnscannedRequest, _MESSAGES + _ACTIONS, Route("/v1/unscanned")),
        has_marks=True,
    ),
    Kind(TOOLS, About.AGENT, Asked(requests.ToolsRequest, _MESSAGES, Route("/v1/tools", ToolsVerdict))),
    Kind(
        "tool_forget",
        About.AGENT,
        Asked(requests.ForgetToolRequest, _CONTROL, Route("/v1/tools/forget", operation="forget_tool")),
    ),
    Kind(REFUSAL, About.AGENT),
    Kind(POLICY, About.POLICY, Asked(requests.PolicyRequest, _CONTROL)),
    Kind(ERASURE, About.TRAIL, Asked(requests.EraseRequest, _CONTROL)),
    Kind(HOLD, About.TRAIL, Asked(requests.HoldRequest, _CONTROL)),
    Kind(HOLD_RELEASE, About.TRAIL, Asked(requests.ReleaseHoldRequest, _CONTROL)),
    Kind(GENESIS, About.TRAIL),
    Kind(CHECKPOINT, About.TRAIL, Asked(requests.CheckpointRequest, _CONTROL), is_routine=True),
    Kind("snapshot", About.TRAIL, is_routine=True),
    Kind("export", About.TRAIL, Asked(requests.ExportRequest, _CONTROL)),
    Kind(ACCESS, About.TRAIL, Asked(requests.AccessRequest, _CONTROL), is_routine=True),
    Kind(KEY_CHANGE, About.TRAIL),
    Kind(KEY_REVOCATION, About.TRAIL),
    Kind(FRESH_START, About.TRAIL),
    Kind(MIGRATION, About.TRAIL),
    Kind("clock_step", About.TRAIL),
    Kind("log_recovery", About.TRAIL),
)

QUERIES = (
    Asked(requests.ApprovalQuery, _ACTIONS + _CONTROL),
    Asked(requests.LeaseRequest, _ACTIONS, Route("/v1/lease")),
    Asked(requests.EvidenceQuery, _ACTIONS, Route("/v1/evidence/status")),
    Asked(requests.TrailQuery, _CONTROL),
    Asked(requests.Ping, _MESSAGES + _CONTROL),
)
"""The requests that leave no record."""

REQUESTS = (*(kind.asked for kind in KINDS if kind.asked), *QUERIES)
KIND_OF_REQUEST = {kind.asked.request.kind: kind for kind in KINDS if kind.asked}
REQUESTS_BY_TOPIC = {topic: [one.request.kind for one in REQUESTS if topic in one.topics] for topic in Topic}


def agents_topic(request_kind: str) -> Topic:
    """A request that only `messages` carries has text for the detector."""
    is_scanned = request_kind in set(REQUESTS_BY_TOPIC[Topic.MESSAGES]) - set(
        REQUESTS_BY_TOPIC[Topic.ACTIONS]
    )
    return Topic.MESSAGES if is_scanned else Topic.ACTIONS


def kinds_about(*subjects: About) -> tuple[str, ...]:
    return tuple(kind.name for kind in KINDS if kind.about in subjects)


def rules_in(package: str) -> dict[str, Any]:
    """By kind, the `RULES` of each module in `package` that has a kind's name."""
    modules = {kind.name: f"{package}.{kind.name}" for kind in KINDS}
    return {name: import_module(module).RULES for name, module in modules.items() if find_spec(module)}
