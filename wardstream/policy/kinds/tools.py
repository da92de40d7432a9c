"""An agent says what its tools are. A tool's profile only ever gets stricter by it."""

from wardstream.policy.actions.matrix import risk_of
from wardstream.policy.document import Policy
from wardstream.policy.inference.profile import InferredProfile, joined
from wardstream.policy.inference.registered import is_suspicious
from wardstream.policy.inference.shown import shown_tool
from wardstream.policy.kinds.rules import Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.state.rows import RegisteredTool
from wardstream.policy.state.tables import Tables, put
from wardstream.topics import limits
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.reading import ToolReading
from wardstream.topics.requests import ToolsRequest
from wardstream.topics.verdicts import Finding, ToolsAnswer

VERSIONS_KEPT = 8
_REASONS_KEPT = 8
_WARNINGS = {
    "tool_changed": "changed since it was last registered, which cannot lower its risk",
    "prompt_injection_detected": "has what looks like a prompt injection in its definition",
    "scan_failed": "could not be scanned",
    "too_many_tools": f"is over the limit of {limits.TOOLS_AN_AGENT:,} for an agent, and stays high-risk",
}


def decide(
    request: ToolsRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    if event.tool_readings is None:
        raise TypeError("the tools have not been through the classify stage")
    room = limits.TOOLS_AN_AGENT - tables.tool_counts[request.agent_id]
    rows: dict[str, RegisteredTool] = {}
    found: list[tuple[str, ToolReading]] = []
    for reading in event.tool_readings:
        before = tables.tools.get((request.agent_id, reading.name))
        if before is None and (room := room - 1) < 0:
            found.append(("too_many_tools", reading))
            continue
        rows[reading.name] = _row_after(before, reading, runtime.now_us)
        if before is not None and reading.digest not in before.digests:
            found.append(("tool_changed", reading))
        if is_suspicious(reading.score, policy):
            found.append(("scan_failed" if reading.score is None else "prompt_injection_detected", reading))

    answer = ToolsAnswer(
        tools=[shown_tool(name, row, policy) for name, row in rows.items()],
        findings=[Finding(code=code, outcome="flag", argument=reading.name) for code, reading in found],
        explanation=_explain(len(rows), found),
    )
    header = Header(kind="tools", reasons=list(dict.fromkeys(code for code, _ in found)))
    if found:
        header.tool, header.decision = found[0][1].name, "flag"
    passages = (reading.passage for code, reading in found if code == "prompt_injection_detected")
    snippet = next(passages, "")[: policy.audit.raw_input_max_chars] if policy.audit.log_raw_input else ""
    # Unchanged rows too, so that a replay has them once the first record is past its retention.
    changes = [put(name, row) for name, row in rows.items()]
    return Outcome(answer, header, Content(snippet=snippet or None), changes)


def _row_after(before: RegisteredTool | None, reading: ToolReading, now_us: int) -> RegisteredTool:
    if before is None:
        return RegisteredTool(reading.profile, reading.reasons, [reading.digest], reading.score, now_us)
    old, new = map(InferredProfile.model_validate, (before.profile, reading.profile))
    profile = joined(old, new)
    reasons = list(reading.reasons)
    if profile.action_type != new.action_type:
        kept = f"a later definition would make it {_risk_of(new)}, and the stricter one stays"
        reasons = [*dict.fromkeys([*before.reasons[: _REASONS_KEPT - 1], kept])]
    is_changed = reading.digest not in before.digests
    # A scan that failed says nothing of a text, so a later one of the same text takes its place.
    earlier = 0.0 if before.score is None and [*before.digests] == [reading.digest] else before.score
    return before._replace(
        profile=profile.model_dump(exclude_defaults=True),
        reasons=reasons,
        digests=[*before.digests, reading.digest][-VERSIONS_KEPT:] if is_changed else before.digests,
        score=None if earlier is None or reading.score is None else max(earlier, reading.score),
        changed_us=now_us if is_changed else before.changed_us,
    )


def _risk_of(profile: InferredProfile) -> str:
    return (
        f"{profile.action_type} ({risk_of(profile.action_type)} risk)" if profile.action_type else "a shell"
    )


def _explain(count: int, found: list[tuple[str, ToolReading]]) -> str:
    registered = f"{count} {'tool is' if count == 1 else 'tools are'} registered"
    if not found:
        return f"{registered}."
    (code, reading), more = found[0], f" (the first of {len(found)} findings)" * (len(found) > 1)
    return f"{registered}, but {reading.name!a} {_WARNINGS[code]}{more}; see `wardstream tools list`."


RULES = Rules(decide, redo=None)
