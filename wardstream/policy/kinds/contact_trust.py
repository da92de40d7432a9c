"""An approver trusts a sender."""

from wardstream.policy.senders.overrides import rules_that_set
from wardstream.topics.requests import TrustContactRequest

RULES = rules_that_set("trusted", TrustContactRequest)
