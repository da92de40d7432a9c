"""The faults by name, and which of them a run suffers."""

import random
from collections.abc import Awaitable, Callable
from functools import partial

from chaos.faults import archive, brokers, clocks, history_loss, lost_state, migration, workers
from chaos.rig import Rig


async def _oversized(rig: Rig) -> str:
    await rig.load.oversized(rig.any_session())
    return "a text over 1 MiB was answered, and two events of junk that fill a message were sent"


FAULTS: dict[str, Callable[[Rig], Awaitable[str]]] = {
    **{f"kill:{point}": partial(workers.crash, point) for point in workers.POINTS},
    **{
        f"pause:{write}": partial(workers.pause, f"{write}.before")
        for write in ("classify.scored", "decide.records", "decide.checkpoint", "sink.insert")
    },
    **{f"join_and_leave:{role}": partial(workers.join_and_leave, role) for role in workers.WRITES},
    "failover": workers.failover,
    "broker_restart": brokers.restart,
    "leader_loss": brokers.leader_loss,
    "broker_disk_full": brokers.full_disk,
    "clickhouse_outage": archive.outage,
    "clickhouse_disk_full": archive.full_disk,
    "oversized": _oversized,
    "retention": history_loss.retention,
    "deep_backlog": clocks.deep_backlog,
    "clock_ahead": partial(clocks.wrong_clock, 400),
    "clock_behind": partial(clocks.wrong_clock, -400),
    "forged_snapshot": lost_state.forged_snapshot,
    "lost_key": lost_state.lost_key,
    "input_made_again": lost_state.input_made_again,
    "topic_made_by_hand": lost_state.topic_made_by_hand,
    "topics_grown": lost_state.topics_grown,
    "lost_history": history_loss.lost_history,
    "lost_log": lost_state.lost_log,
    "migration": migration.migration,
}
FINAL = ("input_made_again", "topic_made_by_hand", "topics_grown", "lost_history", "lost_log", "migration")
"""They strike after the audit, in this order, since they take away the offsets and records that it goes by."""
_REPEATED = ["failover"] * 4


def full_plan(seed: int) -> list[str]:
    names = [name for name in FAULTS if name not in FINAL] + _REPEATED
    random.Random(seed).shuffle(names)
    return [*names, *FINAL]
