"""A held call, in a host that cannot ask its user."""

from __future__ import annotations

import time
from contextlib import suppress

from wardstream.hosts.hook.host import GO_ON, STOP, Answer
from wardstream.hosts.hook.link import Link, Outage, Unjudgeable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

LOOK_SECONDS = 15.0
"""Each look renews the prompt's lease, which lasts a minute."""
ANSWER_SECONDS = 1.5
RETRY_SECONDS = 0.5


def approvers_answer(link: Link, verdict: Json, session: Json, seconds: float) -> Answer:
    approval_id, reason = verdict["approval_id"], verdict["explanation"]
    status = _status_within(seconds, link, approval_id, verdict["event_id"])
    if status == "approved":
        return Answer(GO_ON)
    if status != "pending":
        return Answer(STOP, f"{reason} The call was not run ({status}).")
    # Left pending, it could be approved when there is no call left to run.
    with suppress(Outage, Unjudgeable):
        withdrawal = {**session, "approval_id": approval_id, "decision": "withdraw"}
        link.ask("confirm", withdrawal, time.monotonic() + ANSWER_SECONDS)
    return Answer(
        STOP,
        f"{reason} The call was not run, since nobody approved it in {seconds:.0f} s.",
        to_user="While a held call waits, answer it in the console or with `wardstream approvals`.",
    )


def _status_within(seconds: float, link: Link, approval_id: str, gate_event_id: str) -> str:
    """A prompt outlasts a restart of the service, so the wait does too."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        with suppress(Outage, Unjudgeable):
            link.lease(approval_id, gate_event_id, time.monotonic() + min(left, ANSWER_SECONDS))
        wait = min(max(end - time.monotonic(), 0), LOOK_SECONDS)
        with suppress(Outage, Unjudgeable):
            if (
                status := link.status_of(approval_id, wait, time.monotonic() + wait + ANSWER_SECONDS)
            ) != "pending":
                return status
        time.sleep(min(max(end - time.monotonic(), 0), RETRY_SECONDS))
    return "pending"
