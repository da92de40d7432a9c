"""A tool's result reached the model with no verdict."""

from wardstream.policy.document import Policy
from wardstream.policy.kinds.rules import Past, Rules
from wardstream.policy.outcome import Outcome, RuntimeInputs, marks_of
from wardstream.policy.state.tables import Tables, put
from wardstream.topics.body import Content, Header
from wardstream.topics.events import Event
from wardstream.topics.requests import Gap, UnscannedRequest
from wardstream.topics.verdicts import Answer


def decide(
    request: UnscannedRequest, event: Event, tables: Tables, policy: Policy, runtime: RuntimeInputs
) -> Outcome:
    """The model has read something that nobody judged, so it counts as suspicious."""
    before = tables.session(request.agent_id, request.session_id)
    session = before.marked(event.event_id, elevated=True)._replace(
        lowest_standing="untrusted", used_tool=True, is_customers_flag=False
    )
    gap = request.gap
    return Outcome(
        Answer(explanation=f"{_what_was_missed(gap)}, so the session is now marked."),
        Header(
            kind="unscanned",
            session_id=request.session_id,
            tool=request.tool,
            decision="flag",
            reasons=["shadow_gap" if gap else "not_scanned"],
            marks=marks_of(session),
        ),
        Content(arguments=gap.model_dump() if gap else None),
        changes=[put(request.session_id, session)],
    )


def _what_was_missed(gap: Gap | None) -> str:
    if gap is None:
        return "A tool's result was not scanned in time"
    counts = [
        f"{count:,} {noun}{'s' * (count != 1)}"
        for count, noun in ((gap.calls, "call"), (gap.messages, "message"))
    ]
    return f"In shadow mode, {' and '.join(counts)} went on with no verdict during an outage"


def redo(past: Past) -> Outcome:
    return past.decided_by(decide, past.request(UnscannedRequest))


RULES = Rules(decide, redo)
