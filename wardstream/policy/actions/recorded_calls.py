"""A request and its circumstances, read back from its record."""

from wardstream.topics.body import BASIS
from wardstream.topics.components import Selector
from wardstream.topics.encoding import Json
from wardstream.topics.footprint import Footprint
from wardstream.topics.requests import UNSTATED, GateRequest


class NotKept(Exception):
    """The record lacks something that the policy would look at."""


def footprint_in(content: Json) -> Footprint:
    basis = content.get(BASIS, {})
    return Footprint(*(tuple(basis.get(f"own_{part}", ())) for part in Footprint._fields))


def common_fields(header: Json, content: Json) -> Json:
    """Those that a message and a call share, as they were sent."""
    omitted = content.get(BASIS, {}).get("omitted", ())
    return {
        "agent_id": header["agent_id"],
        "session_id": header.get("session_id"),
        "channel_type": UNSTATED if "channel_type" in omitted else header.get("channel"),
        "source_id": None if "source_id" in omitted else content.get("source_id"),
        "tool": header.get("tool"),
        "call_id": header.get("related", {}).get("call_id"),
    }


def gate_request_in(header: Json, content: Json) -> GateRequest:
    kept: Json = {name: content.get(name) for name in ("arguments", "caller", "workspace", "cwd")}
    return GateRequest.model_construct(
        **common_fields(header, content),
        **kept,
        action_description=content.get("description"),
        component=content.get("component") and Selector(**content["component"]),
        action_type=content[BASIS]["declared_type"],
        approval=content[BASIS]["approval"],
        exposed=content[BASIS].get("exposed", False),
    )
