"""What goes into a decision besides the event, the tables and the policy, and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from wardstream.policy.actions import examination
from wardstream.policy.actions.calls import Call
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.state.rows import Session
from wardstream.policy.state.tables import Change, Tables
from wardstream.topics.body import Content, Header
from wardstream.topics.encoding import Json
from wardstream.topics.footprint import Footprint
from wardstream.topics.requests import GateRequest
from wardstream.topics.verdicts import Answer, Recommendation

if TYPE_CHECKING:
    from wardstream.policy.checks.context import CallContext

_OPENINGS = {"allow": "Allowed", "prompt_user": "Needs approval", "block": "Blocked"}
_SHADOW_OPENINGS = {"prompt_user": "would need approval", "block": "would be blocked"}

Examine = Callable[[GateRequest, CallSettings], Call]


class Recorded(NamedTuple):
    header: Json
    content: Json


@dataclass(slots=True)
class RuntimeInputs:
    """What only the runtime knows. It is never changed, but a frozen one takes long to make."""

    now_us: int
    partition: int
    unique: str
    """Never the same for two records; new ids are made from it."""
    offset: int
    salt: str
    """Random, for a session that has none yet."""
    footprint: Footprint
    undecided_messages: bool = False
    """Whether a message that the action lists in `after` has no verdict yet."""
    held_calls: Mapping[int, Recorded] = field(default_factory=dict)
    """By offset, the records of the calls whose prompts an answer may be meant for."""
    examine: Examine = examination.examine
    """A runtime may have the call examined elsewhere, and raise until it is."""


@dataclass(slots=True)
class Outcome:
    """A reply, the rules' share of its record, and what folding that record changes."""

    answer: Answer
    header: Header
    content: Content = field(default_factory=Content)
    changes: Sequence[Change] = ()
    context: "CallContext | None" = field(default=None, repr=False)
    """What a call was judged by, for a replay to look into."""


def opening_of(answer: Recommendation, *, is_enforced: bool) -> str:
    """How an explanation begins."""
    if is_enforced or answer == "allow":
        return _OPENINGS[answer]
    return f"Allowed in shadow mode, but it {_SHADOW_OPENINGS[answer]}"


def unique_after(previous_hash: str) -> str:
    """What ids are made from in the record after this hash. A replay can derive it again."""
    return previous_hash[:20]


def session_origins(
    agent_id: str, session_id: str, tables: Tables, runtime: RuntimeInputs
) -> tuple[Origins, Json]:
    """With the addition that makes them, if this is the session's first event, or that keys them."""
    stored = tables.origins.get((agent_id, session_id))
    origins, addition = (stored or Origins(runtime.salt)).under(tables.secret)
    return origins, addition if stored else {"salt": runtime.salt, **addition}


def marks_of(session: Session) -> list[str]:
    marks = {"elevated": session.elevated_by, "mismatch": session.mismatch_by}
    return [mark for mark, event_id in marks.items() if event_id]
