"""A tool's result reached the model with no verdict."""

from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs, marks_of
from wardstream.policy.state.tables import Tables, put
from wardstream.topics.body import Header
from wardstream.topics.events import Event
from wardstream.topics.requests import UnscannedRequest
from wardstream.topics.verdicts import Answer


def decide(
    request: UnscannedRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    """The model has read something that nobody judged, so it counts as suspicious."""
    before = tables.session(request.agent_id, request.session_id)
    session = before._replace(
        elevated_by=before.elevated_by or event.event_id, lowest_standing="untrusted", used_tool=True
    )
    return Outcome(
        Answer(explanation="A tool's result was not scanned in time, so the session is now marked."),
        Header(
            kind="unscanned",
            session_id=request.session_id,
            tool=request.tool,
            decision="flag",
            reasons=["not_scanned"],
            marks=marks_of(session),
        ),
        changes=[put(request.session_id, session)],
    )


def redo(past: Past) -> Outcome:
    return past.decided_by(decide, past.request(UnscannedRequest))


RULES = Rules(decide, redo)
