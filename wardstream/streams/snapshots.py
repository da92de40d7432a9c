"""A partition's state as bytes: compressed lines of JSON, a summary first."""

import asyncio
import json
import zlib
from collections.abc import Awaitable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from wardstream.ledger.log import LogError, Snapshot
from wardstream.ledger.records import Head
from wardstream.policy.document import parse_policy
from wardstream.streams.partition import Partition, Revision
from wardstream.streams.window import Seen, Window
from wardstream.topics.encoding import Json, to_json

SNAPSHOT_VERSION = 1
ROWS_A_LINE = 200


def take_snapshot(partition: Partition) -> Awaitable[Snapshot]:
    """Freezes the state at this call. The slow part is awaited, and lets verdicts through between lines."""
    revision = partition.revision
    summary = {
        "v": SNAPSHOT_VERSION,
        "partitions": partition.partitions,
        "revision": revision and [revision.number, revision.digest, revision.policy.model_dump()],
        "next_input": dict(partition.next_input),
        "window_floor_us": partition.window.floor_us,
    }
    entries = partition.window.entries
    seen = zip(list(entries), list(entries.values()), strict=True)
    lines = chain([summary], _lines("rows", partition.tables.frozen_rows()), _lines("window", seen))
    referred_to = [partition.head.at, *(seen.offset for seen in islice(entries.values(), 1))]
    referred_to += (approval.offset for _, _, approval in partition.tables.pending())
    return _compress(partition.head, min(referred_to), lines)


def _lines(name: str, items: Iterable[Any]) -> Iterator[Json]:
    remaining = iter(items)
    while some := list(islice(remaining, ROWS_A_LINE)):
        yield {name: some}


async def _compress(head: Head, keep_from: int, lines: Iterable[Json]) -> Snapshot:
    compressor = zlib.compressobj(level=1)
    parts = []
    for line in lines:
        parts.append(compressor.compress(to_json(line) + b"\n"))
        await asyncio.sleep(0)
    return Snapshot(head, keep_from, b"".join([*parts, compressor.flush()]))


async def restore_snapshot(snapshot: Snapshot) -> Partition:
    try:
        lines = map(json.loads, zlib.decompress(snapshot.data).splitlines())
    except zlib.error as error:
        raise LogError(f"the snapshot of chain {snapshot.head.chain} is damaged: {error}") from None
    summary = next(lines)
    if summary["v"] > SNAPSHOT_VERSION:
        raise LogError(f"the snapshot has version {summary['v']}, which needs a newer wardstream")
    partition = Partition(
        snapshot.head,
        summary["partitions"],
        window=Window(summary["window_floor_us"]),
        next_input=summary["next_input"],
    )
    if summary["revision"]:
        number, digest, document = summary["revision"]
        partition.revision = Revision(number, digest, parse_policy(document))
    for line in lines:
        for agent_id, change in line.get("rows", ()):
            partition.tables.apply(agent_id, change)
        partition.window.entries.update((key, Seen(*seen)) for key, seen in line.get("window", ()))
        await asyncio.sleep(0)
    return partition
