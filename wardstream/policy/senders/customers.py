"""An agent that serves customers: whose session it is, and which tools must stay open."""

import re

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.matrix import risk_of
from wardstream.policy.document import Policy
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.senders.trust import Sender
from wardstream.policy.state.rows import Session

_HANDS_OVER = re.compile(
    r"(?:transfer|escalate|hand.?(?:off|over)|connect).{0,8}(?:human|live.?agent)|human.?hand.?(?:off|over)",
    re.IGNORECASE,
)


def customer_after(sender: Sender, session: Session, origins: Origins, policy: Policy) -> str:
    """The session's `customer` once this sender has spoken. It is the first who is not the owner."""
    is_first = policy.customer_tools is not None and not (session.customer or sender.is_owner)
    if is_first and sender.source_id is not None and not sender.is_blocked:
        return origins.digest(sender.source_id)
    return session.customer


def is_the_customer(sender: Sender, customer: str, origins: Origins) -> bool:
    if not customer or sender.source_id is None:
        return False
    return sender.is_identified and origins.digest(sender.source_id) == customer


def origins_for(asker: Sender, session: Session, origins: Origins) -> Origins:
    """What a customer typed vouches for nobody else's call."""
    if session.customer and not is_the_customer(asker, session.customer, origins):
        return origins._replace(named="", own_files="", own_addresses="")
    return origins


def hands_over(tool: str | None, call: Call) -> bool:
    """Whether it passes the conversation to a person. A name alone never shows that of a dangerous tool."""
    if call.settings.profile is not None and call.settings.profile.hands_over is not None:
        return call.settings.profile.hands_over
    is_dangerous = (call.is_grave and call.own_type != "unknown") or risk_of(call.action_type) == "critical"
    return not is_dangerous and _HANDS_OVER.search(tool or "") is not None
