"""A partition's state as bytes.

First come compressed lines of JSON: a summary, and the small tables' rows. Then the large tables' blocks, more
compressed lines with their index, and where those lines start. Before version 4, the first lines had everything.
"""

import asyncio
import base64
import time
import zlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from wardstream.errors import WardstreamError
from wardstream.ledger.log import Damaged, Snapshot, SnapshotData
from wardstream.ledger.merkle import Tree
from wardstream.ledger.records import Head
from wardstream.policy.state.layers import Table
from wardstream.policy.state.tables import LARGE_TABLES, load_state, needs_newer
from wardstream.streams.decide.blocks import Block, Blocks, write_blocks
from wardstream.streams.decide.clock import Clock
from wardstream.streams.decide.partition import ChainStatus, Partition, Revision
from wardstream.streams.decide.replay_window import EVERY_LINE, FrozenWindow, Seen, Window
from wardstream.streams.spool import Spool
from wardstream.topics.encoding import Json, parse_json_unchecked, to_json_unchecked

SNAPSHOT_VERSION = 4
ROWS_A_LINE = 64
TIMES_A_LINE = 1024
PAUSE_SECONDS = 0.001
WORK_FOR_A_PAUSE = 0.25
WORK_FOR_AN_URGENT_PAUSE = 4.0

_ROW_IN_BLOCKS: dict[str, Any] = LARGE_TABLES | {"window": Seen}
_PLACE_SIZE = 8
_READ_SIZE = 1 << 16


def take_snapshot(partition: Partition, is_urgent: Callable[[], bool] = lambda: True) -> Awaitable[Snapshot]:
    """Freezes the state at this call. The slow part is awaited, and lets verdicts through between its steps.

    From then on the partition reads its large tables from the snapshot, so their rows leave memory.
    """
    revision, head, spool = partition.revision, partition.head, Spool()
    summary = {
        "v": SNAPSHOT_VERSION,
        "partitions": partition.partitions,
        "revision": revision and asdict(revision),
        "next_input": dict(partition.next_input),
        "window_floors": dict(partition.window.floors),
        "window_drops": dict(partition.window.drops),
        "window_newest": partition.window.newest,
        "clock": partition.clock,
        "peaks": [peak.hex() for peak in partition.tree.peaks],
        "seals": asdict(partition.status),
    }
    lines = chain([summary], _lines("rows", partition.tables.small_rows()))
    live = _large_tables(partition)
    frozen = {name: table.freeze() for name, table in live.items()}
    window = FrozenWindow(partition.window, head.at)
    trimmed = {"window": frozen["window"].copy()}
    trimmed["window"].rewrite(window.if_kept)
    prompts_at = [approval.offset for _, _, approval in partition.tables.pending()]
    saved: dict[str, Blocks] = {}

    def steps() -> Iterator[None]:
        yield from _write_lines(lines, spool)
        for name, table in (frozen | trimmed).items():
            saved[name] = yield from write_blocks(table, _ROW_IN_BLOCKS[name], spool)
        place = len(spool)
        yield from _write_lines(_index_lines(saved, window), spool)
        spool.write(place.to_bytes(_PLACE_SIZE))

    async def taken() -> Snapshot:
        await _paced(steps(), is_urgent)
        for name, table in live.items():
            table.rest_on(saved[name], frozen[name])
        return Snapshot(head, min([window.first_offset, *prompts_at]), spool)

    return taken()


def _large_tables(partition: Partition) -> dict[str, Table[Any]]:
    return partition.tables.large() | {"window": partition.window.table}


def _index_lines(saved: dict[str, Blocks], window: FrozenWindow) -> Iterator[Json]:
    for name, blocks in saved.items():
        yield {"table": name, "fields": blocks.fields, "blocks": []}
        index = ((*block[:-1], base64.b64encode(block.hints).decode()) for block in blocks.index)
        yield from ({"table": name, "fields": blocks.fields} | line for line in _lines("blocks", index))
    for name, times in window.times.items():
        yield from ({"line": name} | line for line in _lines("times", times, TIMES_A_LINE))


def _lines(name: str, items: Iterable[Any], count: int = ROWS_A_LINE) -> Iterator[Json]:
    remaining = iter(items)
    while some := list(islice(remaining, count)):
        yield {name: some}


def _write_lines(lines: Iterable[Json], spool: Spool) -> Iterator[None]:
    compressor = zlib.compressobj(level=1)
    for line in lines:
        spool.write(compressor.compress(to_json_unchecked(line) + b"\n"))
        yield
    spool.write(compressor.flush())


async def _paced(steps: Iterable[None], is_urgent: Callable[[], bool]) -> None:
    """It takes a fixed share of the time, so that verdicts wait no longer for a large state than for a small one."""
    work_until = time.monotonic() + PAUSE_SECONDS * WORK_FOR_A_PAUSE
    for _ in steps:
        if (paused := time.monotonic()) >= work_until:
            await asyncio.sleep(PAUSE_SECONDS)
            now = time.monotonic()
            urgent = PAUSE_SECONDS * WORK_FOR_AN_URGENT_PAUSE if is_urgent() else 0
            work_until = now + max((now - paused) * WORK_FOR_A_PAUSE, urgent)


async def restore_snapshot(snapshot: Snapshot) -> Partition:
    """The large tables stay in it, and are read as they are asked for."""
    lines = _read_lines(snapshot, 0)
    summary, data = next(lines), snapshot.data
    if summary["v"] > SNAPSHOT_VERSION:
        raise WardstreamError(f"the snapshot has version {summary['v']}, which needs a newer wardstream")
    if summary["v"] == 1:
        summary = _from_format_1(summary, snapshot.head)
    partition = Partition(
        snapshot.head,
        summary["partitions"],
        revision=summary["revision"] and load_state(Revision, summary["revision"]),
        window=Window(summary["window_floors"]),
        next_input=summary["next_input"],
        tree=Tree(snapshot.head.seq + 1, map(bytes.fromhex, summary["peaks"])),
        status=load_state(ChainStatus, summary["seals"]),
        clock=Clock(*summary["clock"]),
    )
    if summary["v"] >= 4:
        partition.window.drops, partition.window.newest = summary["window_drops"], summary["window_newest"]
        place = int.from_bytes(data.read(len(data) - _PLACE_SIZE, _PLACE_SIZE))
        lines = chain(lines, _read_lines(snapshot, place))
    indexes: defaultdict[tuple[str, tuple[str, ...]], list[Block]] = defaultdict(list)
    for line in lines:
        for agent_id, change in line.get("rows", ()):
            partition.tables.apply(agent_id, change)
        for key, seen in line.get("window", ()):
            partition.window.remember(key, Seen(*seen))
        if "times" in line:
            partition.window.times[line["line"]] += line["times"]
        if "blocks" in line:
            indexes[line["table"], tuple(line["fields"])] += (
                Block((agent_id, key), start, size, checksum, base64.b64decode(hints))
                for (agent_id, key), start, size, checksum, hints in line["blocks"]
            )
        await asyncio.sleep(0)
    for (name, fields), index in indexes.items():
        if name not in _ROW_IN_BLOCKS:
            raise needs_newer(f"the table {name!a}")
        _large_tables(partition)[name].saved = Blocks(data, _ROW_IN_BLOCKS[name], fields, index)
    return partition


def _read_lines(snapshot: Snapshot, start: int) -> Iterator[Json]:
    pending = bytearray()
    try:
        for text in inflated(snapshot.data, start):
            pending += text
            if b"\n" in text:
                *whole, pending = pending.split(b"\n")
                yield from (parse_json_unchecked(bytes(line)) for line in whole)
    except zlib.error as error:
        raise Damaged(f"the snapshot of chain {snapshot.head.chain} is damaged: {error}") from None


def inflated(data: SnapshotData, start: int = 0) -> Iterator[bytes]:
    """The one zlib stream that starts there."""
    inflater = zlib.decompressobj()
    for at in range(start, len(data), _READ_SIZE):
        yield inflater.decompress(data.read(at, _READ_SIZE))
        if inflater.eof:
            return
    raise zlib.error("it is cut short")


def _from_format_1(summary: Json, head: Head) -> Json:
    revision = summary["revision"] and asdict(Revision.recorded(*summary["revision"], is_format_1=True))
    floors = {EVERY_LINE: summary["window_floor_us"]}
    return summary | {
        "revision": revision,
        "window_floors": floors,
        "clock": Clock(head.time_us, head.time_us),
    }
