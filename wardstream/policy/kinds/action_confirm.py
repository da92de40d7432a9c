"""The answer to a prompt."""

from wardstream.policy.approvals.answers import decide_confirm
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome
from wardstream.topics.requests import ConfirmRequest


def redo(past: Past) -> Outcome:
    past.require_secret()
    basis, approval_id = past.content.basis, past.header.related["approval_id"]
    request = past.request(
        ConfirmRequest,
        decision=basis["decision"],
        approval_id=approval_id,
        seen=basis.get("seen"),
        reason=past.content.description,
    )
    return past.decided_by(decide_confirm, request)


RULES = Rules(decide_confirm, redo)
