"""A tool's profile as an agent or an operator is told of it."""

from wardstream.policy.actions.matrix import UNKNOWN_ACTION, risk_of
from wardstream.policy.actions.profiles import name_covering, profile_of
from wardstream.policy.document import Policy
from wardstream.policy.inference.registered import is_suspicious, profile_in
from wardstream.policy.state.rows import RegisteredTool
from wardstream.topics.verdicts import ProfiledTool, ProfileOrigin


def shown_tool(name: str, row: RegisteredTool | None, policy: Policy) -> ProfiledTool:
    """`row` is None for a profile that no agent has registered a tool for."""
    origin: ProfileOrigin
    if (profile := profile_of(name, policy.tools)) is not None:
        key = name_covering(name, policy.tools)
        origin = "built_in" if key is None else "written"
        reasons = ["it comes with wardstream" if key is None else f"the policy has it under `{key}`"]
    elif row is not None and policy.action_gating.infer_profiles:
        origin, profile, reasons = "inferred", profile_in(row, policy), list(row.reasons)
    else:
        origin, reasons = "none", ["action_gating.infer_profiles is off"]
    if is_doubted := row is not None and is_suspicious(row.score, policy):
        is_unscanned = row is not None and row.score is None
        reasons.append(
            f"its definition {'could not be scanned' if is_unscanned else 'looks like an injection'}"
        )
    action_type = profile.action_type if profile else None
    if action_type is None and not (profile and profile.is_analysed):
        action_type = UNKNOWN_ACTION
    return ProfiledTool(
        name=name,
        origin=origin,
        action_type=action_type,
        risk_level=risk_of(action_type) if action_type else None,
        profile=profile.model_dump(exclude_defaults=True, exclude={"action_type"}) if profile else {},
        reasons=reasons,
        is_suspicious=is_doubted,
    )
