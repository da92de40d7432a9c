"""Finding what is remembered of an address by its digest, since the address itself may not be kept."""

from collections.abc import Sequence
from typing import NamedTuple

from wardstream.policy.provenance.addresses import key_of, name_key
from wardstream.policy.provenance.clues import fingerprint
from wardstream.policy.provenance.origins import Origins
from wardstream.policy.state.tables import Tables
from wardstream.topics.agents import Agents, is_among


class Remembered(NamedTuple):
    ids: list[str]
    """Of trusted receivers and of offers."""
    sessions: set[tuple[str, str]]
    """Those whose records spell the address out because it was trusted there."""


def fingerprints_of(address: str) -> list[str]:
    return sorted({fingerprint(key_of(address)), fingerprint(name_key(address))})


def remembered_of(fingerprints: Sequence[str], agents: Agents | None, tables: Tables) -> Remembered:
    digests = set(map(Origins(secret=tables.secret).shared_digest, fingerprints))
    found = Remembered([], set())
    for (agent_id, _), receiver in tables.receivers.items():
        if receiver.digest in digests and is_among(agent_id, agents):
            found.ids.append(receiver.receiver_id)
            if receiver.address is not None:
                found.sessions.add((agent_id, receiver.session_id))
    for (agent_id, offer_id), offer in tables.offers.items():
        if is_among(agent_id, agents) and any(one["digest"] in digests for one in offer.candidates):
            found.ids.append(offer_id)
    return found
