"""The records of the calls that a batch's answers are about, so that the rules can judge them again."""

from collections.abc import Sequence

from wardstream.ledger.log import DecisionLog, record_at
from wardstream.policy.outcome import Recorded
from wardstream.policy.state import Tables
from wardstream.topics.requests import ConfirmRequest


async def held_calls(
    log: DecisionLog, tables: Tables, answers: Sequence[ConfirmRequest]
) -> dict[int, Recorded]:
    """By offset. One that the log no longer has is left out."""
    offsets: set[int] = set()
    for answer in answers:
        pending = tables.pending_in(answer.agent_id, answer.session_id)
        offsets.update(one.offset for name, one in pending.items() if answer.approval_id in (None, name))
    first_kept = (await log.bounds())[0] if offsets else 0
    records = [await record_at(log, offset) for offset in sorted(offsets) if offset >= first_kept]
    return {record.header["at"]: Recorded(record.header, record.content()) for record in records}
