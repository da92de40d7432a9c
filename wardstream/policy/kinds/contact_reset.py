"""An approver takes back a block or trust, and what the sender has earned."""

from wardstream.policy.senders.overrides import rules_that_set
from wardstream.topics.requests import ResetContactRequest

RULES = rules_that_set(None, ResetContactRequest)
