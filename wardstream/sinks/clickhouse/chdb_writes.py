"""Noticing the writes that chDB drops.

Where a ClickHouse server fails on a full disk, chDB counts the failed write and carries on: it acknowledges an
insert whose files are empty, and lets such a merge replace good parts. Closing the engine before those are
deleted saves them, since the next start sets the damaged part aside and goes back to the ones that it replaced.
"""

from pathlib import Path

FAILED_WRITES = (
    "SELECT sum(value) FROM system.events WHERE event = 'WriteBufferFromFileDescriptorWriteFailed'"
)
# Well within the table's `old_parts_lifetime`.
CHECK_SECONDS = 0.5

# The count is the process's, and goes on from one engine to the next.
_noticed = 0


def are_new(failed_writes: int) -> bool:
    global _noticed
    before, _noticed = _noticed, failed_writes
    return failed_writes > before


def remove_empty_mutations(folder: Path) -> None:
    """One would keep the engine from starting. The sink orders its blanking again."""
    for path in folder.glob("store/*/*/mutation_*.txt"):
        if path.stat().st_size == 0:
            path.unlink()
