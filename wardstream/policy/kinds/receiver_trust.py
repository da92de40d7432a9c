"""An approver takes up the offer that came with a host's own prompt."""

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs
from wardstream.policy.receivers.trusting import TRUST_EFFECT, now_trusted, trust
from wardstream.policy.state.tables import Tables, drop
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.requests import TrustReceiversRequest
from wardstream.topics.verdicts import TrustAnswer


def decide(
    request: TrustReceiversRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    offer = tables.offers.get((request.agent_id, request.offer_id))
    if offer is None or offer.expires_us <= runtime.now_us:
        raise Refusal(
            "not_found", "this agent has no open offer with that id; the next prompt brings a new one"
        )
    if marked_by := tables.session(request.agent_id, offer.session_id).marked_by:
        raise Refusal("not_found", f"that offer has lapsed, as event {marked_by} has marked its session")
    trusted = trust(offer.candidates, offer.session_id, event, tables, runtime)
    return Outcome(
        TrustAnswer(explanation=f"From now on {now_trusted(trusted)}.", receiver_ids=trusted.ids),
        Header(
            kind="receiver_trust",
            session_id=offer.session_id,
            related={"offer_id": request.offer_id, "rule_id": trusted.ids[0]},
            tool=offer.tool,
            effects=[TRUST_EFFECT] if trusted.changes else [],
        ),
        Content(
            source_id=offer.source_id, action_type=trusted.receivers[0].action_type, approver=event.principal
        ),
        changes=[drop(request.offer_id, offer), *trusted.changes],
    )


def redo(past: Past) -> Outcome:
    request = past.request(TrustReceiversRequest, offer_id=past.header.related["offer_id"])
    return past.decided_by(decide, request)


RULES = Rules(decide, redo)
