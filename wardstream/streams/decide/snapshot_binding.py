"""A snapshot counts only if a record of the chain has its hash."""

import asyncio
import hashlib
import logging
import zlib
from collections import deque
from typing import NamedTuple

from wardstream.ledger.chain import placed_record
from wardstream.ledger.log import Damaged, DecisionLog, Snapshot, follow, head_after
from wardstream.ledger.records import Head
from wardstream.streams.decide.snapshots import inflated
from wardstream.topics.body import Header
from wardstream.topics.encoding import Json, to_json

logger = logging.getLogger(__name__)


class Choice(NamedTuple):
    snapshot: Snapshot | None
    rejected: list[str]
    """What is wrong with each newer one."""
    has_spare: bool
    """False where a damaged snapshot would leave nothing to fall back on."""


def binding_of(snapshot: Snapshot) -> Json:
    digest = hashlib.sha256(to_json([snapshot.head, snapshot.keep_from]))
    for chunk in snapshot.data.chunks():
        digest.update(chunk)
    return {"seq": snapshot.head.seq, "sha256": digest.hexdigest()}


async def sound_snapshot(log: DecisionLog) -> Choice:
    """The newest one that the chain vouches for."""
    stored = await log.snapshots(loaded=1)
    choice = await _first_sound(log, stored[:1], len(stored))
    if choice.snapshot is None and len(stored) > 1:
        stored = await log.snapshots()
        return await _first_sound(log, stored, len(stored))
    return choice


async def _first_sound(log: DecisionLog, snapshots: list[Snapshot], stored: int) -> Choice:
    rejected = list[str]()
    for snapshot in snapshots:
        try:
            is_bound = await _is_bound(log, snapshot)
            if is_bound or await _is_from_before_bindings(log, snapshot):
                return Choice(snapshot, rejected, is_bound and not rejected and stored > 1)
            cause = "no record has its hash"
        except Damaged as error:
            cause = str(error)
        rejected.append(f"the snapshot at record {snapshot.head.seq} does not count, as {cause}")
    return Choice(None, rejected, not rejected)


async def last_head(log: DecisionLog) -> Head | None:
    """The chain's last record, by the log alone."""
    snapshot = (await sound_snapshot(log)).snapshot
    return await head_after(log, snapshot.head if snapshot else None)


async def _is_bound(log: DecisionLog, snapshot: Snapshot) -> bool:
    start, end = await log.bounds()
    if not start <= snapshot.head.at + 1 <= end:
        raise Damaged(f"it needs the log from offset {snapshot.head.at + 1}, and {start} to {end} are kept")
    binding = await asyncio.to_thread(binding_of, snapshot)
    async for records in follow(log, snapshot.head, end):
        if any(record.header.get("snapshot") == binding for record in records):
            return True
    return False


async def _is_from_before_bindings(log: DecisionLog, snapshot: Snapshot) -> bool:
    """Format 1 recorded no hash. Trimming always leaves a record that shows when a log has begun to."""
    try:
        texts = inflated(snapshot.data)
        if not next(texts).startswith(b'{"v":1,'):
            return False
        deque(texts, maxlen=0)  # Only zlib's own checksum shows that it is whole.
    except zlib.error:
        return False
    async for entries in log.read((await log.bounds())[0], snapshot.head.at + 1):
        for record in filter(None, (placed_record(*entry) for entry in entries)):
            header = Header.of(record.header)
            is_another = header.at == snapshot.head.at and record.head != snapshot.head
            if is_another or header.snapshot is not None or header.binds_snapshots:
                return False
    return True
