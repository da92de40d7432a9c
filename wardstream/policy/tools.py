"""What kind of action a call is."""

from fnmatch import fnmatchcase

from wardstream.policy.document import Policy, ToolProfile
from wardstream.policy.matrix import RISK_OF_ACTION, RISK_ORDER, normalise_name, risk_of
from wardstream.topics.requests import GateRequest

UNKNOWN_ACTION = "unknown"


def profile_of(tool: str | None, policy: Policy) -> ToolProfile | None:
    """An exact name wins; then the longest glob, since it says the most."""
    if tool is None:
        return None
    if tool in policy.tools:
        return policy.tools[tool]
    globs = [pattern for pattern in policy.tools if fnmatchcase(tool, pattern)]
    return policy.tools[max(globs, key=lambda pattern: (len(pattern), pattern))] if globs else None


def action_type_of(request: GateRequest, policy: Policy) -> str:
    """The riskier of what the tool is and what the agent says it is; the tool wins a tie."""
    candidates = []
    profile = profile_of(request.tool, policy)
    if profile is not None:
        candidates.append(profile.action_type or UNKNOWN_ACTION)
    elif request.tool is not None and RISK_OF_ACTION.get(normalise_name(request.tool)) in (
        "high",
        "critical",
    ):
        # A tool's name may raise its risk, but never lower it.
        candidates.append(normalise_name(request.tool))
    if request.action_type is not None:
        candidates.append(normalise_name(request.action_type))
    return max(candidates, key=lambda name: RISK_ORDER.index(risk_of(name)), default=UNKNOWN_ACTION)
