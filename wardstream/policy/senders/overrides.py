"""An approver blocks a contact, trusts it, or has it start again."""

from typing import Any

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.senders.ids import normalise_sender
from wardstream.policy.senders.trust import status_of
from wardstream.policy.state.rows import Contact, Override
from wardstream.policy.state.tables import Tables, put
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.requests import BlockContactRequest, ResetContactRequest, TrustContactRequest
from wardstream.topics.verdicts import Answer

ContactRequest = BlockContactRequest | TrustContactRequest | ResetContactRequest

# They name no sender, since on Kafka every agent can read a verdict.
_EXPLANATIONS = {
    "blocked": "The contact's messages and calls are blocked until `wardstream contacts reset`.",
    "trusted": "The contact is trusted until `wardstream contacts reset`.",
    None: "The contact starts again, with no message counted towards promotion.",
}


def rules_that_set(override: Override | None, model: type[ContactRequest]) -> Rules[Any]:
    def decide(
        request: ContactRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
    ) -> Outcome:
        source_id = normalise_sender(request.source_id)
        known = tables.contacts.get((request.agent_id, source_id))
        in_policy = policy.trust.contacts.get(source_id)
        if override == "trusted" and in_policy == "blocked":
            raise Refusal(
                "blocked_by_policy", "trust.contacts blocks this sender, which no approver can undo"
            )
        if override is None and known is None:
            raise Refusal("not_found", "this agent has no such contact")
        contact = (known or Contact())._replace(override=override)
        explanation = _EXPLANATIONS[override]
        if override is None:
            contact = contact._replace(forfeited=contact.passed, is_just_demoted=False)
            explanation += f" It stays {in_policy}, by trust.contacts." if in_policy else ""
        return Outcome(
            Answer(explanation=explanation),
            Header(kind=model.kind, reasons=[f"now_{status_of(source_id, contact, policy)}"]),
            Content(source_id=source_id, approver=event.principal),
            changes=[put(source_id, contact)],
        )

    def redo(past: Past) -> Outcome:
        return past.decided_by(decide, past.request(model, source_id=past.content.source_id))

    return Rules(decide, redo)
