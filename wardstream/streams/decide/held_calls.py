"""The records of the calls that a batch's answers are about, so that the rules can judge them again."""

from collections.abc import Sequence

from wardstream.ledger.log import DecisionLog, record_at
from wardstream.policy.approvals.answers import prompts_meant
from wardstream.policy.outcome import Recorded
from wardstream.policy.state.tables import Tables
from wardstream.topics.requests import ConfirmRequest


async def held_calls(
    log: DecisionLog, tables: Tables, answers: Sequence[ConfirmRequest]
) -> dict[int, Recorded]:
    """By offset, and no more than there are answers. One that the log no longer has is left out."""
    offsets: set[int] = set()
    for answer in answers:
        # An answer takes the latest prompt that fits it, and an earlier answer may have taken that one.
        fitting = [approval.offset for _, approval in prompts_meant(answer, tables)]
        offsets.update(fitting[-1:], [offset for offset in fitting if offset not in offsets][-1:])
    first_kept = (await log.bounds())[0] if offsets else 0
    records = [await record_at(log, offset) for offset in sorted(offsets) if offset >= first_kept]
    return {record.header["at"]: Recorded(record.header, record.content()) for record in records}
