"""Reading and altering what a snapshot has compressed."""

import zlib
from collections.abc import Callable
from unittest import mock

from wardstream.ledger.log import Snapshot
from wardstream.streams.decide import blocks, snapshots
from wardstream.streams.decide.snapshots import restore_snapshot, take_snapshot
from wardstream.streams.spool import Spool

_ZSTD_FRAME = b"\x28\xb5\x2f\xfd"


def bytes_of(snapshot: Snapshot) -> bytes:
    return b"".join(snapshot.data.chunks())


def text_of(data: bytes) -> bytes:
    """All of it, by no index, so that a block which is left over would show."""
    lines = zlib.decompressobj()
    text, rest = lines.decompress(data), lines.unused_data
    while rest.startswith(_ZSTD_FRAME):
        block = blocks.zstd.ZstdDecompressor()
        text, rest = text + block.decompress(rest), block.unused_data
    return text + zlib.decompress(rest)


async def rewritten(snapshot: Snapshot, change: Callable[[bytes], bytes]) -> Snapshot:
    """A snapshot that is whole in itself, with each line of JSON changed."""
    partition, encode = await restore_snapshot(snapshot), blocks.to_json_unchecked
    for table in partition.tables.large().values():
        table.update(dict(table.items()))
    with (
        mock.patch.object(blocks, "to_json_unchecked", lambda value: change(encode(value))),
        mock.patch.object(snapshots, "to_json_unchecked", lambda value: change(encode(value))),
    ):
        return snapshot._replace(data=(await take_snapshot(partition)).data)


def holding(snapshot: Snapshot, data: bytes) -> Snapshot:
    return snapshot._replace(data=Spool([data]))
