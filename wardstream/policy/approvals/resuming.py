"""A held call that is gated again: under the same id, arguments and asker it is the same call.

An approval lets it through until a result shows that it ran, and for no longer than a prompt may wait.
"""

from collections.abc import Sequence
from typing import NamedTuple

from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.ruling import Ruling
from wardstream.policy.approvals.holds import changes_since, not_among
from wardstream.policy.checks.context import CallContext
from wardstream.policy.document import Policy
from wardstream.policy.senders.trust import Sender
from wardstream.policy.state.rows import ANY_CALL, Approval, Hold
from wardstream.policy.state.tables import Change, Tables, put
from wardstream.topics.encoding import json_digest
from wardstream.topics.requests import ClassifyRequest, GateRequest
from wardstream.topics.verdicts import Finding

SAME_CALL = "same_call"


class Earlier(NamedTuple):
    approval_id: str
    approval: Approval

    @property
    def hold(self) -> Hold | None:
        return self.approval.held_on


def call_key(call: Call, sender: Sender) -> str | None:
    return (
        call.digest and json_digest({"call": call.digest, "asker": [sender.channel, sender.source_id]})[:32]
    )


def earlier_prompt(
    request: GateRequest, call: Call, sender: Sender, tables: Tables, policy: Policy, now_us: int
) -> Earlier | None:
    ids = tables.prompts_of_call(request.agent_id, request.session_id, request.call_id)
    if not ids or (approval_id := ids.get(call_key(call, sender) or "", ids.get(ANY_CALL))) is None:
        return None
    approval = tables.approvals[request.agent_id, approval_id]
    still_counts = {
        # A host that asks by itself has no use for a prompt that waits here.
        "pending": now_us < approval.expires_us and request.approval == "service",
        # One that was given under a clock that ran ahead has more time left than any should.
        "approved": 0
        < approval.resumable_until_us - now_us
        <= round(policy.action_gating.approval_ttl_seconds * 1e6),
        "denied": True,
    }
    return Earlier(approval_id, approval) if still_counts.get(approval.status) else None


def ruling_on_resume(
    earlier: Earlier, context: CallContext, findings: Sequence[Finding], afresh: Ruling
) -> Ruling:
    approval, hold = earlier.approval, earlier.hold
    if afresh.answer == "block":
        return afresh
    if approval.status == "denied":
        why = f' for the reason "{approval.denial_reason}"' if approval.denial_reason else ""
        return Ruling("block", "denied_before", f"this very call was denied{why}")
    if approval.status == "pending":
        # Also where it would now be allowed, or it could run once on that and once on the answer.
        cause = afresh.cause if afresh.answer == "prompt_user" else "this very call is waiting for an answer"
        return Ruling("prompt_user", SAME_CALL, cause)
    if hold is None or not_among(changes_since(hold, approval.risk, context, findings), hold.shown):
        return afresh
    return Ruling("allow", SAME_CALL, "this very call was approved, and has had no result yet")


def used_up(approval_id: str, approval: Approval) -> Change:
    """Blank, since it goes into a record that is not erased with the asker."""
    return put(approval_id, approval.blanked())


def approvals_used_up(result: ClassifyRequest, tables: Tables) -> list[Change]:
    """Even a failed call may have had its effect, so any result ends the approval."""
    ids = tables.prompts_of_call(result.agent_id, result.session_id, result.call_id).values()
    approvals = ((approval_id, tables.approvals[result.agent_id, approval_id]) for approval_id in ids)
    return [used_up(*one) for one in approvals if one[1].status == "approved"]
