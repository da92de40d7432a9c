"""How far a sender is trusted."""

from dataclasses import dataclass, replace

from wardstream.policy.actions.matrix import lower_trust, one_tier_down
from wardstream.policy.document import Policy
from wardstream.policy.state.rows import Contact, Doubt, Override, Session
from wardstream.policy.state.tables import Tables
from wardstream.topics.requests import TOOL_RESULT, UNSTATED
from wardstream.topics.verdicts import Thresholds, Trust


@dataclass(frozen=True, slots=True)
class Sender:
    source_id: str | None
    channel: str
    channel_trust: Trust
    is_owner: bool = False
    override: str | None = None
    contact: Contact | None = None
    is_promoted: bool = False
    doubt: Doubt | None = None

    @property
    def is_identified(self) -> bool:
        """Whether a rule for one sender can be about this one."""
        return self.is_owner or (self.source_id is not None and self.doubt != "several")

    @property
    def is_stranger(self) -> bool:
        """Whatever standing it has, it earned by messages that passed, as anyone can."""
        return self.standing != "high" and self.override != "trusted"

    @property
    def is_first_contact(self) -> bool:
        """An approver may have made the contact before its first message."""
        return self.source_id is not None and not (self.contact and self.contact.messages)

    @property
    def is_blocked(self) -> bool:
        return self.override == "blocked"

    @property
    def message_trust(self) -> Trust:
        """Shifts the thresholds for the sender's messages."""
        if self.is_owner or self.override == "trusted":
            return "high"
        return self.channel_trust if self.is_promoted else "untrusted"

    @property
    def standing(self) -> Trust:
        """Decides what the sender may ask for. It never exceeds the channel's trust."""
        is_known = self.channel_trust == "high" or self.is_promoted or self.override == "trusted"
        return self.channel_trust if is_known and not self.is_blocked else "untrusted"


def trust_for_message(sender: Sender, score: float | None, policy: Policy) -> Trust:
    """A run of injections from one who was promoted points to a stolen account, so each is still a mismatch."""
    if sender.contact and sender.contact.is_just_demoted and score is not None:
        before = replace(sender, is_promoted=True).message_trust
        if score >= max(thresholds_for(trust, policy).block for trust in (before, sender.message_trust)):
            return before
    return sender.message_trust


def override_of(source_id: str, agent_id: str, tables: Tables, policy: Policy) -> Override | None:
    return stricter(policy.trust.contacts.get(source_id), tables.override_of(agent_id, source_id))


def stricter(in_policy: Override | None, by_approver: Override | None) -> Override | None:
    return "blocked" if by_approver == "blocked" else in_policy or by_approver


def status_of(source_id: str, contact: Contact, policy: Policy) -> str:
    """For people. The archive's views say the same in SQL."""
    trust = policy.trust
    if override := stricter(trust.contacts.get(source_id), contact.override):
        return override
    if source_id in trust.owners:
        return "owner"
    return "promoted" if contact.towards_promotion >= trust.auto_promote_after else "new"


def sender_on(channel: str, source_id: str | None, agent_id: str, tables: Tables, policy: Policy) -> Sender:
    """Both names are in their normal form."""
    if channel == TOOL_RESULT:
        return Sender(None, channel, "untrusted")
    channel_trust = (
        "untrusted" if channel == UNSTATED else policy.trust.channel_defaults.get(channel, "untrusted")
    )
    if source_id is None:
        return Sender(None, channel, channel_trust, is_owner=channel_trust == "high")
    override = override_of(source_id, agent_id, tables, policy)
    contact = tables.contacts.get((agent_id, source_id))
    return Sender(
        source_id,
        channel,
        channel_trust,
        # A name on a channel such as e-mail can be forged, so the name alone makes nobody the owner.
        is_owner=channel_trust == "high" and source_id in policy.trust.owners and override != "blocked",
        override=override,
        contact=contact,
        is_promoted=contact is not None and contact.towards_promotion >= policy.trust.auto_promote_after,
    )


def thresholds_for(trust: Trust, policy: Policy) -> Thresholds:
    def shifted(base: float, by: float) -> float:
        return min(max(round(base + by, 6), 0.0), 1.0)

    base, modifier = policy.classifier.threshold, policy.trust.threshold_modifiers[trust]
    return Thresholds(block=shifted(base.block, modifier.block), flag=shifted(base.flag, modifier.flag))


def effective_trust(standing: Trust, session: Session) -> Trust:
    trust = lower_trust(standing, "low") if session.mismatch_by else standing
    return one_tier_down(trust) if session.elevated_by else trust
