"""An operator removes a session's marks."""

from collections.abc import Collection

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs, marks_of
from wardstream.policy.state.rows import Session
from wardstream.policy.state.tables import Tables, put
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.requests import ClearSessionRequest
from wardstream.topics.verdicts import ClearAnswer


def decide(
    request: ClearSessionRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    key = (request.agent_id, request.session_id)
    if key not in tables.sessions and key not in tables.origins:
        raise Refusal("not_found", "this agent has no such session")
    session = tables.session(*key)
    # What the session has read stays read, so it stays exposed.
    cleared = session._replace(
        elevated_by=_unseen(session.elevated_again_by or session.elevated_by, request.seen),
        mismatch_by=_unseen(session.mismatch_again_by or session.mismatch_by, request.seen),
        elevated_again_by=None,
        mismatch_again_by=None,
    )
    left = marks_of(cleared)
    return Outcome(
        ClearAnswer(marks=left, explanation=_explain(session, cleared)),
        Header(
            kind="session_clear",
            session_id=request.session_id,
            related={"event_id": session.marked_by},
            reasons=[f"cleared_{mark}" for mark in marks_of(session) if mark not in left],
            marks=left,
        ),
        # One that cleared all does so in a replay too, whichever events mark the session there.
        Content(basis={"seen": request.seen}) if left else Content(),
        changes=[put(request.session_id, cleared)],
    )


def _unseen(event_id: str | None, seen: Collection[str] | None) -> str | None:
    return None if seen is None or event_id in seen else event_id


def _explain(before: Session, after: Session) -> str:
    if after.marked_by:
        return f"The session stays marked, by event {after.marked_by}, which had not been shown."
    return "The session's marks are cleared." if before.marked_by else "The session had no marks."


def redo(past: Past) -> Outcome:
    return past.decided_by(decide, past.request(ClearSessionRequest, seen=past.content.basis.get("seen")))


RULES = Rules(decide, redo)
