"""Verifying the archive's copy of the state. Views show it, and no hash covers it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from wardstream.ledger.log import Damaged, DecisionLog, LostState, head_after
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.state import altered_kind, chains_with_state, stored_rows
from wardstream.streams.decide.recovery import recover
from wardstream.streams.state_copy import policy_of
from wardstream.trail.verify import Unaccounted


async def verify_state_copy(
    logs: Sequence[DecisionLog],
    archive: Archive,
    catch_up: Callable[[], Awaitable[None]],
    *,
    other_logs: bool,
) -> None:
    own = set()
    for log in logs:
        try:
            partition = (await recover(log)).partition
        except (Damaged, LostState):
            return  # There is nothing to compare it with, and the sink says so.
        head = partition.head
        own.add((head.log_id, head.chain))
        await catch_up()
        stored = await asyncio.to_thread(stored_rows, archive, head)
        last_seq = (await head_after(log, head)).seq
        if kind := await asyncio.to_thread(
            altered_kind, archive, stored, head, partition.tables, policy_of(partition), last_seq
        ):
            raise _altered(archive, f"a {kind} that differs from chain {log.chain} of the decision log")
    if own and not other_logs and await asyncio.to_thread(chains_with_state, archive) - own:
        raise _altered(archive, "rows of a log that is not in force")


def _altered(archive: Archive, what: str) -> Unaccounted:
    return Unaccounted(
        f"{archive.state_table} has {what}: truncate that table and restart, and the sink fills it again"
    )
