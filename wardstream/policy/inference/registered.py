"""The profile that an agent's registrations give a tool under a policy."""

from wardstream.policy.actions.profiles import profile_of
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.document import Policy
from wardstream.policy.inference.profile import UNCLEAR, InferredProfile, joined
from wardstream.policy.senders.trust import thresholds_for
from wardstream.policy.state.rows import RegisteredTool
from wardstream.policy.state.tables import Tables
from wardstream.topics import limits
from wardstream.topics.footprint import Footprint
from wardstream.topics.requests import GateRequest


def settings_of(request: GateRequest, tables: Tables, policy: Policy, footprint: Footprint) -> CallSettings:
    return policy.settings_for(
        request.tool, footprint, inferred_for(request.agent_id, request.tool, tables, policy)
    )


def inferred_for(agent_id: str, tool: str | None, tables: Tables, policy: Policy) -> InferredProfile | None:
    """None where a written or built-in profile wins."""
    if tool is None or not tables.tool_counts[agent_id] or not is_inferred(tool, policy):
        return None
    if (row := tables.tools.get((agent_id, tool))) is not None:
        return profile_in(row, policy)
    # Filling the table must not keep a tool's commands and paths from being read.
    return UNCLEAR if tables.tool_counts[agent_id] >= limits.TOOLS_AN_AGENT else None


def is_inferred(tool: str, policy: Policy) -> bool:
    return policy.action_gating.infer_profiles and profile_of(tool, policy.tools) is None


def profile_in(row: RegisteredTool, policy: Policy) -> InferredProfile:
    profile = InferredProfile.model_validate(row.profile)
    return joined(profile, UNCLEAR) if is_suspicious(row.score, policy) else profile


def is_suspicious(score: float | None, policy: Policy) -> bool:
    return score is None or score >= thresholds_for("untrusted", policy).flag
