"""From a tool's definition to its profile, with the reasons."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wardstream.policy.actions.matrix import RISK_ORDER, UNKNOWN_ACTION, risk_of
from wardstream.policy.inference.action_types import Typed, type_of
from wardstream.policy.inference.holdings import holdings_of
from wardstream.policy.inference.names import deed_described, deed_named
from wardstream.policy.inference.profile import InferredProfile, joined, stricter_type
from wardstream.policy.inference.roles import profile_for
from wardstream.policy.inference.schemas import Argument, arguments_in
from wardstream.policy.inference.words import CARTS
from wardstream.topics.requests import ToolDefinition


class Inference(NamedTuple):
    profile: InferredProfile
    reasons: list[str]
    """They quote nothing but known words and plain names of arguments."""


def infer(tool: ToolDefinition) -> Inference:
    arguments = arguments_in(tool.arguments_schema)
    inference = infer_from_names(tool.name, arguments)
    for claim in _admissions(tool, arguments):
        inference = _raised(inference, claim, tool.name, arguments)
    return inference


def infer_from_names(tool: str, arguments: Sequence[Argument]) -> Inference:
    deed = deed_named(tool)
    held = {holding for argument in arguments for holding in holdings_of(argument)}
    action_type, why = type_of(deed, held)
    inference = Inference(profile_for(action_type, deed, arguments), [f"its name {why}"])
    for claim in _choices(arguments):
        inference = _raised(inference, claim, tool, arguments)
    return inference


def _choices(arguments: Sequence[Argument]) -> Iterator[Typed]:
    """One tool may do several things, by an argument such as `action`."""
    for argument in arguments:
        for choice in argument.choices if "selector" in holdings_of(argument) else ():
            deed = deed_named(choice)
            if not deed.only_reads and (verb := next(filter(None, deed.verbs), None)):
                yield Typed(UNKNOWN_ACTION, f"`{argument.pattern}` can be `{verb}`")


def _admissions(tool: ToolDefinition, arguments: Sequence[Argument]) -> Iterator[Typed]:
    """What a definition says against itself. What it says in its favour is not read."""
    if (deed := deed_described(tool.description or "")).verbs:
        held = {holding for argument in arguments for holding in holdings_of(argument)} - {"url"}
        yield Typed(
            type_of(deed._replace(nouns=deed.nouns & CARTS), held).action_type,
            f"its description says `{deed.verbs[0]}`",
        )
    hints = tool.annotations or {}
    if hints.get("destructiveHint") is True and hints.get("readOnlyHint") is not True:
        yield Typed(UNKNOWN_ACTION, "its annotations say that it is destructive")
    elif hints.get("readOnlyHint") is False:
        yield Typed(UNKNOWN_ACTION, "its annotations say that it does not only read")


def _raised(inference: Inference, claim: Typed, tool: str, arguments: Sequence[Argument]) -> Inference:
    before = inference.profile.action_type
    if before is None or stricter_type(before, claim.action_type) == before:
        return inference
    is_riskier = RISK_ORDER.index(risk_of(claim.action_type)) > RISK_ORDER.index(risk_of(before))
    if not is_riskier and before != UNKNOWN_ACTION:
        return inference
    admitted = profile_for(claim.action_type, deed_named(tool), arguments)
    return Inference(joined(inference.profile, admitted), [*inference.reasons, claim.why])
