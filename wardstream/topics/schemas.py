"""JSON Schemas of what is on the topics, for agents that use no SDK."""

from pydantic import BaseModel

from wardstream.topics.encoding import Json
from wardstream.topics.events import Envelope
from wardstream.topics.requests import (
    ApprovalQuery,
    ClassifyRequest,
    ConfirmRequest,
    GateRequest,
    Request,
    ToolsRequest,
)
from wardstream.topics.verdicts import (
    ApprovalNotice,
    ApprovalReply,
    ClassifyVerdict,
    ConfirmVerdict,
    GateVerdict,
    RefusalReply,
    ToolsVerdict,
)

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_REPLIES: dict[type[Request], type[BaseModel]] = {
    ClassifyRequest: ClassifyVerdict,
    GateRequest: GateVerdict,
    ConfirmRequest: ConfirmVerdict,
    ToolsRequest: ToolsVerdict,
    ApprovalQuery: ApprovalReply,
}


def published_schemas() -> dict[str, Json]:
    """By file name."""
    schemas = {
        "refusal.json": _DIALECT | RefusalReply.model_json_schema(),
        "approval_ended.json": _DIALECT | ApprovalNotice.model_json_schema(mode="serialization"),
    }
    for request, reply in _REPLIES.items():
        schemas[f"{request.kind}.event.json"] = _event_schema(request)
        schemas[f"{request.kind}.reply.json"] = _DIALECT | reply.model_json_schema()
    return schemas


def _event_schema(request: type[Request]) -> Json:
    envelope, schema = Envelope.model_json_schema(), request.model_json_schema()
    del envelope["properties"]["gateway"]  # An agent has no use for it.
    schema["properties"] = envelope["properties"] | {"kind": {"const": request.kind}} | schema["properties"]
    schema["required"] = envelope["required"] + schema["required"] + ["after"] * (request is GateRequest)
    return _DIALECT | schema
