"""Candidates become trusted receivers, whether by the answer to a prompt or after a host's own."""

from collections.abc import Sequence
from typing import NamedTuple

from wardstream.errors import Refusal
from wardstream.policy.outcome import RuntimeInputs
from wardstream.policy.state.rows import Candidate, Receiver
from wardstream.policy.state.tables import Change, Tables, put
from wardstream.topics import limits
from wardstream.topics.encoding import Json
from wardstream.topics.events import Event

TRUST_EFFECT = "receiver_trust"
_ID_PREFIX = "rcv-"


class Trusted(NamedTuple):
    receivers: Sequence[Receiver] = ()
    changes: Sequence[Change] = ()
    """None for those that were trusted already."""

    @property
    def ids(self) -> list[str]:
        return [one.receiver_id for one in self.receivers]


def trust(
    candidates: Sequence[Json], session_id: str, event: Event, tables: Tables, runtime: RuntimeInputs
) -> Trusted:
    agent_id, receivers, changes = event.request.agent_id, [], []
    for number, stored in enumerate(candidates):
        candidate = Candidate(**stored)
        if (receiver := tables.receivers.get((agent_id, candidate.key))) is None:
            receiver = Receiver(
                **stored,
                receiver_id=first_receiver_id(runtime.unique) + (f"-{number}" if number else ""),
                session_id=session_id,
                approver=event.principal,
                created_us=runtime.now_us,
            )
            changes.append(put(candidate.key, receiver))
        receivers.append(receiver)
    if tables.receivers_of(agent_id).size + len(changes) > limits.RECEIVERS_AN_AGENT:
        raise Refusal(
            "too_large",
            f"an agent can have {limits.RECEIVERS_AN_AGENT:,} trusted receivers; revoke some, or approve only",
        )
    return Trusted(receivers, changes)


def first_receiver_id(unique: str) -> str:
    """The others that one record trusts begin with it."""
    return _ID_PREFIX + unique


def is_receiver_id(some_id: str) -> bool:
    return some_id.startswith(_ID_PREFIX)


def now_trusted(trusted: Trusted) -> str:
    """It names no address, since on Kafka every agent can read a verdict."""
    count = len(trusted.receivers)
    subject = "its receiver is" if count == 1 else f"{count} receivers are"
    return f"{subject} trusted for {trusted.receivers[0].action_type} until `wardstream receivers revoke`"
