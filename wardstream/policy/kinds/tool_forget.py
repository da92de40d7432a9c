"""An operator removes a registered tool, so that its next definition is judged by itself."""

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.state.tables import Tables, drop
from wardstream.topics.body import Header
from wardstream.topics.events import Event
from wardstream.topics.requests import ForgetToolRequest
from wardstream.topics.verdicts import Answer


def decide(
    request: ForgetToolRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    if (row := tables.tools.get((request.agent_id, request.tool))) is None:
        raise Refusal("not_found", "this agent has registered no such tool")
    return Outcome(
        Answer(explanation="The tool is forgotten. It has no inferred profile until it is registered again."),
        Header(kind="tool_forget", tool=request.tool),
        changes=[drop(request.tool, row)],
    )


RULES = Rules(decide, redo=None)
