"""Candidates become trusted receivers, whether by the answer to a prompt or after a host's own."""

from collections.abc import Sequence
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.policy.outcome import RuntimeFacts
from wardstream.policy.state.tables import Candidate, Change, Receiver, Tables, put
from wardstream.topics import limits
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event
from wardstream.topics.verdicts import ReceiverNote

TRUST_EFFECT = "receiver_trust"


class Trusted(NamedTuple):
    notes: Sequence[ReceiverNote] = ()
    changes: Sequence[Change] = ()
    """None for those that were trusted already."""


def trust(
    candidates: Sequence[Json], session_id: str, event: Event, tables: Tables, runtime: RuntimeFacts
) -> Trusted:
    agent_id, notes, changes = event.request.agent_id, [], []
    for number, stored in enumerate(candidates):
        candidate = Candidate(**stored)
        if (receiver := tables.receivers.get((agent_id, candidate.key))) is None:
            receiver = Receiver(
                **stored,
                receiver_id=f"rcv-{runtime.unique}" + (f"-{number}" if number else ""),
                session_id=session_id,
                approver=event.principal,
                created_us=runtime.now_us,
            )
            changes.append(put(candidate.key, receiver))
        notes.append(note_on(candidate, receiver.receiver_id))
    if tables.receivers_of(agent_id).size + len(changes) > limits.RECEIVERS_AN_AGENT:
        raise Refusal(
            "too_large",
            f"an agent can have {limits.RECEIVERS_AN_AGENT:,} trusted receivers; revoke some, or approve only",
        )
    return Trusted(notes, changes)


def note_on(one: Candidate | Receiver, receiver_id: str | None = None) -> ReceiverNote:
    return ReceiverNote(
        receiver_id=receiver_id,
        address=one.address,
        covers=one.covers,
        action_type=one.action_type,
        tool=one.tool,
        argument=one.argument,
    )


def notes_on_candidates(candidates: Sequence[Json]) -> list[ReceiverNote]:
    return [note_on(Candidate(**one)) for one in candidates]


def now_trusted(notes: Sequence[ReceiverNote]) -> str:
    """It names no address, since an explanation also goes to the webhook and to the agent."""
    subject = "its receiver is" if len(notes) == 1 else f"{len(notes)} receivers are"
    return f"{subject} trusted for {notes[0].action_type} until `wardstream receivers revoke`"
