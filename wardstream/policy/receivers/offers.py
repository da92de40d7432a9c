"""A host that asks by itself has only yes and no, so its prompt comes with an offer to trust afterwards."""

from collections.abc import Sequence

from wardstream.policy.actions.matrix import MATRIX, risk_of
from wardstream.policy.checks.context import CallContext
from wardstream.policy.checks.table import are_learnable
from wardstream.policy.state.rows import Offer
from wardstream.topics import limits
from wardstream.topics.verdicts import Finding


def offer_for(context: CallContext, findings: Sequence[Finding]) -> Offer | None:
    """Only where trust would have spared this prompt."""
    is_asked_anyway = MATRIX[risk_of(context.call.action_type)][context.sender.standing] != "allow"
    if context.session.marked_by or is_asked_anyway or not are_learnable(findings):
        return None
    if not (candidates := context.candidates):
        return None
    return Offer(
        session_id=context.request.session_id,
        tool=context.request.tool,
        source_id=context.request.source_id and context.sender.source_id,
        candidates=candidates,
        expires_us=context.runtime.now_us + limits.OFFER_SECONDS * 1_000_000,
    )
