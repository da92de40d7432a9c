"""The prompts that have ended, until those who wait for them are told."""

from collections import deque

from wardstream.policy.state.rows import Approval
from wardstream.policy.state.tables import SETTLED_APPROVALS_KEPT, Change, Tables, load_state
from wardstream.topics.encoding import Json
from wardstream.topics.verdicts import ApprovalNotice, ApprovalState

TOLD_AGAIN_US = 60_000_000


def state_of(agent_id: str, approval_id: str, approval: Approval) -> ApprovalState:
    return ApprovalState(
        approval_id=approval_id,
        agent_id=agent_id,
        session_id=approval.session_id,
        status=approval.status,
        expires_at=approval.expires_us / 1e6,
        gate_event_id=approval.gate_event_id,
        answer=approval.answer,
        answered_by=approval.answered_by,
        answered_at=None if approval.answered_us is None else approval.answered_us / 1e6,
        is_relayed=approval.is_relayed,
        reason=approval.denial_reason,
    )


class Endings:
    """Filled by the fold, so a writer that takes over finds what the last one may have died without telling."""

    def __init__(self) -> None:
        self._untold: deque[tuple[int, str, Change]] = deque(maxlen=SETTLED_APPROVALS_KEPT)

    def note(self, agent_id: str, change: Change, tables: Tables, time_us: int) -> None:
        """Before the change is applied."""
        if change["table"] == "approvals" and change["row"] and change["row"]["status"] != "pending":
            before = tables.approvals.get((agent_id, change["key"]))
            if before is not None and before.status == "pending":
                self._untold.append((time_us, agent_id, change))

    def keep_latest(self, head_us: int) -> None:
        """A writer tells of each batch before it takes the next, so only the log's last records are in doubt."""
        while self._untold and self._untold[0][0] < head_us - TOLD_AGAIN_US:
            self._untold.popleft()

    def take_notices(self) -> list[Json]:
        notices = []
        while self._untold:
            _, agent_id, change = self._untold.popleft()
            state = state_of(agent_id, change["key"], load_state(Approval, change["row"] or {}))
            notices.append(ApprovalNotice(event_id=change["key"], agent_id=agent_id, approval=state))
        return [notice.model_dump() for notice in notices]
