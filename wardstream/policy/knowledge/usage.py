"""What a call leaves behind if it runs: its place in `calls`, and its share of each limit."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from wardstream.policy.actions.arguments import pattern_picking
from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.kept_calls import masked_copy
from wardstream.policy.rules.argument_rules import ArgumentRule, number_in
from wardstream.policy.rules.expressions import EVERY_NAME
from wardstream.policy.state.tables import Change, merge_into
from wardstream.topics import limits
from wardstream.topics.encoding import Json, to_json
from wardstream.topics.requests import GateRequest


class Usage(NamedTuple):
    """All that this takes from the arguments, so that a held call can be counted without them."""

    args: Json | None = None
    """Those that a rule reads in `calls`. None where they cannot be kept, or no rule reads `calls`."""
    amounts: Json = {}
    """By the argument that a limit sums, as a decimal text. One that is no plain amount is left out."""


def usage_of(
    request: GateRequest, call: Call, names: frozenset[str] | None, rules: Sequence[ArgumentRule]
) -> Usage:
    """`names` are the arguments that the agent's rules read in `calls`."""
    summed = {rule.rate_limit.sum for rule in rules if rule.rate_limit and rule.rate_limit.sum}
    amounts = {name: str(amount) for name in sorted(summed) if (amount := _amount(call, name)) is not None}
    return Usage(None if names is None else _kept(request, call, names), amounts)


def _amount(call: Call, pattern: str) -> Decimal | None:
    numbers = [number_in(leaf.value) for leaf in call.leaves if pattern_picking(leaf, (pattern,))]
    plain = [number for number in numbers if number is not None and number >= 0]
    return sum(plain, Decimal(0)) if plain and len(plain) == len(numbers) else None


def _kept(request: GateRequest, call: Call, names: frozenset[str]) -> Json | None:
    args = {name: value for name, value in (request.arguments or {}).items() if {name, EVERY_NAME} & names}
    if len(to_json(args)) > limits.CALL_KEPT_SIZE:
        return None
    masked = masked_copy(
        request.model_copy(update={"arguments": args}), call.settings.profile, has_secrets=True
    )
    return None if masked.lost else args


def call_added(session_id: str, call: Json) -> list[Change]:
    addition = {"lost": [call["tool"]]} if call["args"] is None else {"calls": [call]}
    return merge_into("histories", session_id, addition)
