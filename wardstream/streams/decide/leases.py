"""The prompts whose agents have promised to stay in touch, and which of them have fallen silent.

No record has a lease. One that is lost with its writer leaves the prompt to wait out its time, or to be leased again.
"""

from wardstream.policy.state.tables import Tables
from wardstream.topics.requests import LeaseRequest

LONGEST_STEP_US = 2_000_000
"""The stage looks twice a second. After a longer gap it was the one that was away, or its clock has jumped."""


class Leases:
    def __init__(self) -> None:
        self._ends: dict[tuple[str, str, str], int] = {}
        self._listened_us = 0
        self._looked_us = 0

    def renew(self, request: LeaseRequest, tables: Tables) -> bool:
        key = (request.agent_id, request.approval_id, request.gate_event_id)
        if is_waiting := _is_waiting(*key, tables):
            self._ends[key] = self._listened_us + round(request.seconds * 1e6)
        return is_waiting

    def take_abandoned(self, tables: Tables, now_us: int, most: int) -> list[tuple[str, str]]:
        """The agent and the id of each."""
        self._listened_us += min(max(now_us - self._looked_us, 0), LONGEST_STEP_US)
        self._looked_us = now_us
        lapsed = [key for key, end in self._ends.items() if end < self._listened_us][:most]
        for key in lapsed:
            del self._ends[key]
        return [key[:2] for key in lapsed if _is_waiting(*key, tables)]


def _is_waiting(agent_id: str, approval_id: str, gate_event_id: str, tables: Tables) -> bool:
    """A later try that has joined the prompt has made no such promise."""
    approval = tables.approvals.get((agent_id, approval_id))
    return approval is not None and approval.status == "pending" and approval.gate_event_id == gate_event_id
