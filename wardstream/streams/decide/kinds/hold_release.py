"""A legal hold ends."""

from wardstream.ledger.notes import SigningKey
from wardstream.policy.state.tables import drop
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.kinds import HOLD_RELEASE
from wardstream.topics.requests import ReleaseHoldRequest


def _answer(request: ReleaseHoldRequest, partition: Partition, key: SigningKey | None) -> list[Body]:
    if (hold := partition.tables.legal_holds.get(("", request.hold_id))) is None:
        return []
    reply = {"explanation": f"Legal hold {hold.hold_id} is released."}
    header = Header(kind=HOLD_RELEASE, reasons=[hold.on], related={"hold_id": hold.hold_id})
    return [Body(header, Content(changes=[drop(hold.hold_id, hold)], reply=reply))]


RULES = ChainRules(answer=_answer)
