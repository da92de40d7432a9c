"""What is installed in one scope on an agent's machine."""

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.state.rows import Evidence
from wardstream.policy.state.tables import Tables, drop, put
from wardstream.topics.body import Header
from wardstream.topics.encoding import json_digest
from wardstream.topics.events import Event
from wardstream.topics.requests import EvidenceRequest
from wardstream.topics.verdicts import Answer

SCOPES_AN_AGENT = 256


def decide(
    request: EvidenceRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    """A scope's bundle is replaced whole, by a newer one only, and never because of its age."""
    current = tables.evidence.get((request.agent_id, request.scope))
    if current is not None and request.generation <= current.generation:
        raise Refusal("stale_evidence", "newer evidence for this scope is in force, and stays")
    bundle = request.bundle.model_dump()
    changes = [put(request.scope, Evidence(request.generation, runtime.now_us, json_digest(bundle), bundle))]
    others = [
        (scope, row)
        for (agent, scope), row in tables.evidence.items()
        if agent == request.agent_id and scope != request.scope
    ]
    changes += [drop(scope, row) for scope, row in others[: max(len(others) + 1 - SCOPES_AN_AGENT, 0)]]
    answer = Answer(explanation=f"Evidence on {len(request.bundle.components)} components is in force.")
    return Outcome(answer, Header(kind="evidence"), changes=changes)


RULES = Rules(decide, redo=None)
