"""An approver takes back the trust in a receiver."""

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.state.tables import Tables, drop
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.requests import RevokeReceiverRequest
from wardstream.topics.verdicts import Answer


def decide(
    request: RevokeReceiverRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    for (agent_id, key), receiver in tables.receivers.items():
        if agent_id == request.agent_id and receiver.receiver_id == request.receiver_id:
            return Outcome(
                Answer(explanation="The receiver is no longer trusted."),
                Header(kind="receiver_revoke", related={"rule_id": request.receiver_id}, tool=receiver.tool),
                Content(action_type=receiver.action_type, approver=event.principal),
                changes=[drop(key, receiver)],
            )
    raise Refusal("not_found", "this agent has no trusted receiver with that id")


# Under another policy the same receiver may have got another id, so a replay drops it by its key.
RULES = Rules(decide, redo=None)
