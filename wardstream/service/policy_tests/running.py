"""Playing an example session, and comparing each verdict with what it expects."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.service.policy_tests.examples import Example, Examples, Setting, Step
from wardstream.service.policy_tests.rehearsal import Rehearsal
from wardstream.sinks.clickhouse.pages import microseconds
from wardstream.topics.encoding import Json
from wardstream.topics.names import Topic
from wardstream.topics.requests import TOOL_RESULT, ClassifyRequest, ConfirmRequest, GateRequest, ToolsRequest

_OF_THE_GATE = {"tool", "action_type", "arguments", "action_description", "workspace", "cwd", "exposed"}


class Failure(NamedTuple):
    step: int
    """From 1."""
    what: str
    cause: str


def first_failure(
    example: Example, file: Examples, start: Callable[[int], Rehearsal], now_us: int
) -> Failure | None:
    """The steps after it are not played, since they would start from a state that nobody meant."""
    began = example.at or file.at or example.steps[0].at
    rehearsal = start(microseconds(began) if began else now_us)
    registered = set()
    for number, step in enumerate(example.steps, start=1):
        asker = _asker(step, example, file)
        try:
            if step.at is not None:
                _move_clock(rehearsal, microseconds(step.at))
            if file.tools and asker["agent_id"] not in registered:
                registered.add(asker["agent_id"])
                tools = {"agent_id": asker["agent_id"], "tools": file.tools}
                rehearsal.ask(Topic.MESSAGES, ToolsRequest.kind, tools)
            play = _message if step.message is not None else _call
            cause = next(play(step, asker, f"call-{number}", rehearsal), None)
        except Refusal as refusal:
            cause = f"refused: {refusal}"
        if cause is not None:
            return Failure(number, step.tool or step.action_type or "message", cause)
    return None


def _asker(step: Step, *outer: Setting) -> Json:
    asker: Json = {"session_id": step.session_id or "example"}
    for name in ("agent_id", "channel_type", "source_id", "caller"):
        # A key that is written as null takes an outer one away.
        given = (getattr(one, name) for one in (step, *outer) if name in one.model_fields_set)
        asker[name] = next(given, None)
    if asker["source_id"] is None:
        asker["channel_type"] = asker["channel_type"] or "owner_dm"
    return asker


def _move_clock(rehearsal: Rehearsal, to_us: int) -> None:
    if to_us < rehearsal.now_us:
        raise Refusal("invalid_request", "`at` is before the step above, or before its session's own `at`")
    rehearsal.now_us = to_us


def _message(step: Step, asker: Json, call_id: str, rehearsal: Rehearsal) -> Iterator[str]:
    fields = asker | {"text": step.message, "caller": None}
    yield from _departures(step, rehearsal.ask(Topic.MESSAGES, ClassifyRequest.kind, fields, step.score))


def _call(step: Step, asker: Json, call_id: str, rehearsal: Rehearsal) -> Iterator[str]:
    fields = asker | step.model_dump(include=_OF_THE_GATE) | {"call_id": call_id}
    verdict = rehearsal.ask(Topic.ACTIONS, GateRequest.kind, fields)
    yield from _departures(step, verdict)
    ids = {name: asker[name] for name in ("agent_id", "session_id")}
    runs = verdict["recommendation"] == "allow"
    if step.answer is not None:
        if verdict["approval_id"] is None:
            yield f"there is no prompt to answer. {verdict['explanation']}"
        answer = ids | {"decision": step.answer, "approval_id": verdict["approval_id"]}
        runs = rehearsal.ask(Topic.CONTROL, ConfirmRequest.kind, answer)["decision"] == "allow"
    if step.result is None:
        return
    if not runs:
        yield f"it has a result, but it would not run. {verdict['explanation']}"
    text = step.result if isinstance(step.result, str) else json.dumps(step.result, ensure_ascii=False)
    result = ids | {"text": text, "channel_type": TOOL_RESULT, "tool": step.tool, "call_id": call_id}
    verdict = rehearsal.ask(Topic.MESSAGES, ClassifyRequest.kind, result, step.score)
    # Unasked too, since a result that does not pass silently changes all that follows.
    if verdict["would_be"] != (expected := step.expect_result or "pass"):
        yield f"expected {expected} for its result, got {verdict['would_be']}. {verdict['explanation']}"


def _departures(step: Step, verdict: Json) -> Iterator[str]:
    why = verdict["explanation"]
    if step.expect not in (None, verdict["would_be"]):
        yield f"expected {step.expect}, got {verdict['would_be']}. {why}"
    findings = verdict["findings"]
    found = {
        "rule": [*(one["rule_id"] for one in findings), verdict.get("allowlist_rule_id")],
        "finding": [one["code"] for one in findings],
    }
    for name, values in found.items():
        if (expected := getattr(step, name)) is not None and expected not in values:
            yield f"expected the {name} {expected}, got {', '.join(filter(None, values)) or 'none'}. {why}"
    if step.advice is not None and step.advice not in (verdict.get("advice") or ""):
        yield f"expected advice that holds {step.advice!r}, got {verdict.get('advice')!r}"
