"""The one way into the rules."""

from typing import Any

from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.state.tables import Tables
from wardstream.topics.events import Event
from wardstream.topics.kinds import KIND_OF_REQUEST, rules_in

RULES_OF_KIND: dict[str, Rules[Any]] = rules_in("wardstream.policy.kinds")


def decide(event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs) -> Outcome:
    """The verdict and the state changes for one event, or a `Refusal`. The tables are only read."""
    rules = RULES_OF_KIND[KIND_OF_REQUEST[event.request.kind].name]
    return rules.decide(event.request, event, tables, policy.for_agent(event.request.agent_id), runtime)
