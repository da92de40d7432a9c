"""A legal hold is placed. Every chain has each one."""

from wardstream.errors import Refusal
from wardstream.ledger.notes import SigningKey
from wardstream.policy.state.holds import own_tag
from wardstream.policy.state.rows import LegalHold
from wardstream.policy.state.tables import put
from wardstream.streams.decide.kinds.rules import ChainRules
from wardstream.streams.decide.partition import Partition
from wardstream.topics.body import Body, Content, Header
from wardstream.topics.kinds import HOLD
from wardstream.topics.limits import LEGAL_HOLDS
from wardstream.topics.requests import HoldRequest


def hold_body(hold: LegalHold) -> Body:
    return Body(
        Header(kind=HOLD, reasons=[hold.on], related={"hold_id": hold.hold_id}, subject=own_tag(hold)),
        Content(
            description=hold.reason,
            arguments={hold.on: hold.name},
            changes=[put(hold.hold_id, hold)],
            reply={"explanation": f"Legal hold {hold.hold_id} is placed."},
        ),
    )


def _answer(request: HoldRequest, partition: Partition, key: SigningKey | None) -> list[Body]:
    holds = partition.tables.legal_holds
    if ("", request.hold_id) in holds:
        return []
    if len(holds) >= LEGAL_HOLDS:
        raise Refusal("too_large", f"{LEGAL_HOLDS:,} legal holds are in force, which is the limit")
    return [hold_body(LegalHold(**request.model_dump(include={*LegalHold._fields})))]


RULES = ChainRules(answer=_answer)
