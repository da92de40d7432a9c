"""An operator removes a session's marks."""

from wardstream.errors import Refusal
from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs, marks_of
from wardstream.policy.state.tables import Tables, put
from wardstream.topics.body import Header
from wardstream.topics.events import Event
from wardstream.topics.requests import ClearSessionRequest
from wardstream.topics.verdicts import Answer


def decide(
    request: ClearSessionRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    key = (request.agent_id, request.session_id)
    if key not in tables.sessions and key not in tables.origins:
        raise Refusal("not_found", "this agent has no such session")
    session = tables.session(*key)
    # What the session has read stays read, so it stays exposed.
    cleared = session._replace(elevated_by=None, mismatch_by=None, is_customers_flag=False)
    return Outcome(
        Answer(
            explanation="The session's marks are cleared."
            if session.marked_by
            else "The session had no marks."
        ),
        Header(
            kind="session_clear",
            session_id=request.session_id,
            related={"event_id": session.marked_by},
            reasons=[f"cleared_{mark}" for mark in marks_of(session)],
        ),
        changes=[put(request.session_id, cleared)],
    )


def redo(past: Past) -> Outcome:
    return past.decided_by(decide, past.request(ClearSessionRequest))


RULES = Rules(decide, redo)
