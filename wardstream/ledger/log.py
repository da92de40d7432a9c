"""What the stages need of a decision log, whether it is a Kafka partition or a SQLite file."""

import math
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from wardstream.errors import WardstreamError
from wardstream.ledger.chain import next_record, placed_record
from wardstream.ledger.erasures import Erasure
from wardstream.ledger.records import Head, Record

Start = TypeVar("Start", bound=Head | None)

WAY_BACK = "restore it from a backup, or go on without it, on the record, with `wardstream start-afresh --reason TEXT`"


class LogError(WardstreamError):
    """The log cannot be read or written now. A failed write may still have landed."""


class Fenced(LogError):
    """Another writer got there first, so what was written is void."""


class Damaged(LogError):
    """What is stored is not what was written, as against a store that is busy, full or away."""


class Unreadable(LogError):
    """The process's own copy of a snapshot is spoilt. The log has another, so a retry mends it."""

    def __init__(self, cause: str | None = "it is not as it was written") -> None:
        super().__init__(f"a snapshot's temporary file cannot be read: {cause}")


class LostState(WardstreamError):
    """Going on would forget what was known. No retry mends it, so the message names the way back."""


class Entry(NamedTuple):
    offset: int
    value: bytes


class SnapshotData(Protocol):
    def __len__(self) -> int: ...

    def read(self, start: int, size: int) -> bytes: ...

    def chunks(self) -> Iterator[bytes]:
        """All of it, a MiB at a time."""


class Snapshot(NamedTuple):
    head: Head
    keep_from: int
    """The oldest offset that the state still refers to."""
    data: SnapshotData


def stored_snapshot(head: object, keep_from: object, data: SnapshotData) -> Snapshot | None:
    """None for what a store holds that is no snapshot."""
    try:
        return Snapshot(msgspec.convert(head, Head), msgspec.convert(keep_from, int), data)
    except msgspec.ValidationError:
        return None


class DecisionLog(Protocol):
    @property
    def chain(self) -> int: ...

    @property
    def holds_void_records(self) -> bool:
        """False where a fenced write stores nothing, so that a void record can only be damage."""

    async def bounds(self) -> tuple[int, int]:
        """The first offset still kept, and the offset that the next write gets."""

    def read(self, start: int, end: int) -> AsyncIterator[Sequence[Entry]]:
        """The entries from `start` up to `end`, in pages of bounded size."""

    async def append(self, at: int, values: Sequence[bytes]) -> None:
        """Return only once every value is durable at its expected offset."""

    async def trim(self, before: int) -> None: ...

    async def secret(self, head: Head) -> str:
        """What keys the digests in the records up to `head`, or "". It is part of none, so it is never archived."""

    async def keep_secret(self, secret: str) -> None:
        """It is durable by the time that the next record is."""

    async def blank(self, erasure: Erasure) -> bool:
        """Remove the content that it covers, where the log can be edited. False if it is too early for that."""

    async def save_snapshot(self, snapshot: Snapshot, spare_seq: int | None) -> None:
        """Of the earlier ones, only that at `spare_seq` is kept."""

    async def snapshots(self, *, loaded: int | None = None) -> list[Snapshot]:
        """Newest first. Nothing in them is to be believed before the chain vouches for it.

        Those after the first `loaded` may come with no data.
        """


def chained(log: DecisionLog, head: Head | None, entries: Sequence[Entry]) -> list[Record]:
    """The valid records among entries that come after `head`."""
    records = []
    for offset, value in entries:
        if head is not None and offset <= head.at:
            continue
        record = next_record(head, offset, value)
        if record is not None:
            records.append(record)
            head = record.head
        elif not log.holds_void_records:
            raise Damaged(f"the decision log is damaged at offset {offset}: it does not continue the chain")
    return records


async def follow(log: DecisionLog, head: Head | None, end: int) -> AsyncIterator[list[Record]]:
    """The valid records after `head`, or from the genesis on, up to the offset `end`."""
    async for entries in log.read(head.at + 1 if head else 0, end):
        if records := chained(log, head, entries):
            head = records[-1].head
            yield records


async def record_at(log: DecisionLog, offset: int) -> Record:
    async for entries in log.read(offset, offset + 1):
        if entries[0].offset == offset and (record := placed_record(*entries[0])):
            return record
    raise Damaged(f"chain {log.chain} has no valid record at offset {offset}")


async def log_id_of(*chains: DecisionLog) -> str | None:
    """None where none of them has a record."""
    for log in chains:
        start, end = await log.bounds()
        # From the end if it can be, since the start may be trimmed meanwhile.
        for first in (max(start, end - 1), max(start, end - 1024), start):
            async for entries in log.read(first, end):
                for record in filter(None, (placed_record(*entry) for entry in entries)):
                    return record.head.log_id
    return None


async def head_after(log: DecisionLog, head: Start, *, last_seq: float = math.inf) -> Head | Start:
    """How far the chain goes from `head`, up to `last_seq`."""
    reached: Head | Start = head
    async for records in follow(log, head, (await log.bounds())[1]):
        reached = next((record.head for record in reversed(records) if record.head.seq <= last_seq), reached)
    return reached
