"""A call that is only presumed to be the owner's is too risky to go through on that alone."""

from collections.abc import Iterator

from wardstream.policy.actions.matrix import WORKSPACE_ACTIONS, risk_of
from wardstream.policy.checks.check import prompt_for
from wardstream.policy.checks.context import CallContext
from wardstream.topics.verdicts import Finding

CAUSES = {
    "asker_unstated": "the request gives no `channel_type`, and a stranger has spoken since the owner did"
}


def find(context: CallContext) -> Iterator[Finding]:
    call, doubt = context.call, context.sender.doubt
    if doubt not in ("read_others", "spoken_to"):
        return
    # Whoever speaks to the agent can name a receiver that was trusted long ago.
    may_be_anyones = doubt == "spoken_to" and context.trusted_receivers
    if context.checks_origins and any(claim.role != "link" for claim in call.claims) and not may_be_anyones:
        return  # Its receiver or target has to have a trusted origin, which shows whose wish it is.
    is_harmless = risk_of(call.action_type) == "low" or call.action_type in WORKSPACE_ACTIONS
    if call.is_grave or (doubt == "spoken_to" and not is_harmless):
        yield prompt_for("asker_unstated")
