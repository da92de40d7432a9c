"""An approver blocks a sender."""

from wardstream.policy.senders.overrides import rules_that_set
from wardstream.topics.requests import BlockContactRequest

RULES = rules_that_set("blocked", BlockContactRequest)
