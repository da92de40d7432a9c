"""Keeping the archive's copy of a chain's state equal to the state itself.

The sink passes on the changes that each record lists. Where there is no such list, as for an erasure or an archive
of an older release, the state is folded from the log and copied whole, and whatever is older is blanked.
"""

import asyncio
import logging

from wardstream.ledger.log import Damaged, DecisionLog, LostState
from wardstream.sinks.clickhouse import state
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.decide.partition import Partition
from wardstream.streams.decide.recovery import recover
from wardstream.topics.encoding import Json

logger = logging.getLogger(__name__)


async def renew_state_copy(log: DecisionLog, archive: Archive, log_id: str, *, as_of: int = 0) -> None:
    """Safe to repeat, and to run twice at once. It copies only if the last copy is older than `as_of`, or outdated."""
    chain = (log_id, log.chain)
    wanted = max(as_of, await asyncio.to_thread(state.last_reshaped, archive, *chain))
    copied = await asyncio.to_thread(state.last_copied, archive, *chain)
    if copied is None or copied < wanted:
        try:
            partition = (await recover(log)).partition
        except (Damaged, LostState) as error:
            # The records must still be archived, and what is erased must still go.
            logger.warning(
                "the archive's views of the state of chain %d are not whole, since %s", log.chain, error
            )
            await asyncio.to_thread(state.blank_before, archive, *chain, wanted)
            return
        await asyncio.to_thread(state.blank_logs, archive, partition.status.replaced_logs)
        await asyncio.to_thread(
            state.copy_whole, archive, partition.head, partition.tables, policy_of(partition)
        )
        copied = await asyncio.to_thread(state.last_copied, archive, *chain)
    await asyncio.to_thread(state.blank_before, archive, *chain, copied or 0)


def policy_of(partition: Partition) -> tuple[int, Json] | None:
    return (partition.revision.number, partition.revision.document) if partition.revision else None
