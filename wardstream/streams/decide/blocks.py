"""A large table in a snapshot: blocks of rows in the order of their keys, each of which can be read alone.

A block is lines of JSON, compressed: its keys, then each row's values. Memory has only an index of the blocks.
"""

import sys
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple

from wardstream.ledger.log import SnapshotData, Unreadable
from wardstream.policy.state.layers import Key, Table, rewritten
from wardstream.policy.state.tables import row_loader
from wardstream.streams.spool import Spool
from wardstream.topics.encoding import parse_json_unchecked, to_json_unchecked

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK_SIZE = 12 << 10
"""Before compression. A block has from half to twice as much."""
_LEAST_ROW_SIZE = BLOCK_SIZE // 48


class Block(NamedTuple):
    first: Key
    start: int
    size: int
    checksum: int
    hints: bytes
    """Two bytes for each key, so that most keys which are absent take no read."""


class Blocks:
    def __init__(self, data: SnapshotData, row_type: Any, fields: Sequence[str], index: list[Block]) -> None:
        self.index = index
        self.fields = tuple(fields)
        self.load: Callable[[list[Any]], Any] = row_loader(row_type, self.fields)
        self._data = data
        self._firsts = [block.first for block in index]
        self._last_opened: tuple[Block, list[list[str]], list[bytes]] | None = None

    def get(self, key: Key) -> Any:
        number = bisect_right(self._firsts, key) - 1
        if number < 0 or _hint(key) not in (block := self.index[number]).hints:
            return None
        # One table is often looked into while another is gone through, in the same order.
        if (opened := self._last_opened) is None or opened[0] is not block:
            opened = self._last_opened = (block, *self.open(block))
        try:
            line = opened[2][opened[1].index([*key])]
        except ValueError:
            return None
        return self.load(parse_json_unchecked(line))

    def keys(self) -> Iterator[Key]:
        for block in self.index:
            yield from map(_as_key, self.open(block)[0])

    def items(self) -> Iterator[tuple[Key, Any]]:
        for block in self.index:
            keys, lines = self.open(block)
            yield from zip(map(_as_key, keys), self.rows_in(lines), strict=True)

    def rows_in(self, lines: list[bytes]) -> Iterator[Any]:
        return map(self.load, parse_json_unchecked(b"[%b]" % b",".join(lines)))

    def open(self, block: Block) -> tuple[list[list[str]], list[bytes]]:
        keys, *lines = zstd.decompress(self.packed(block)).split(b"\n")
        return parse_json_unchecked(keys), lines

    def packed(self, block: Block) -> bytes:
        if zlib.crc32(packed := self._data.read(block.start, block.size)) != block.checksum:
            raise Unreadable
        return packed


_as_key: Callable[[list[str]], Key] = tuple  # type: ignore[assignment]


def _hint(key: Key) -> bytes:
    return (zlib.crc32((key[0] + key[1]).encode("utf-8", "surrogatepass")) & 0xFFFF).to_bytes(2)


class _Packer:
    def __init__(self, spool: Spool) -> None:
        self.index: list[Block] = []
        self.size = 0
        self._spool = spool
        self._waiting: list[tuple[Key, bytes]] = []
        self._compressor = zstd.ZstdCompressor(level=1)

    def add(self, key: Key, line: bytes) -> None:
        self._waiting.append((key, line))
        self.size += max(len(line), _LEAST_ROW_SIZE)

    def pack(self, share: float = 1) -> None:
        if not self._waiting:
            return
        count = max(int(len(self._waiting) * share), 1)
        keys, lines = zip(*self._waiting[:count], strict=True)
        del self._waiting[:count]
        self.size = sum(max(len(line), _LEAST_ROW_SIZE) for _, line in self._waiting)
        text = b"\n".join((to_json_unchecked(keys), *lines))
        packed = self._compressor.compress(text, zstd.ZstdCompressor.FLUSH_FRAME)
        self.put(keys[0], b"".join(map(_hint, keys)), packed)

    def put(self, first: Key, hints: bytes, packed: bytes) -> None:
        self.index.append(Block(first, len(self._spool), len(packed), zlib.crc32(packed), hints))
        self._spool.write(packed)


def write_blocks(table: Table[Any], row_type: Any, spool: Spool) -> Generator[None, None, Blocks]:
    """It yields after each small step. A block with nothing new is copied as it is."""
    packer, rewrites, changed = _Packer(spool), table.rewrites, sorted(table.changed_keys())
    old = table.saved if isinstance(table.saved, Blocks) else Blocks(spool, row_type, row_type._fields, [])
    has_same_fields, done = old.fields == row_type._fields, 0
    for number in range(max(len(old.index), 1)):
        yield
        is_last = number + 1 >= len(old.index)
        end = len(changed) if is_last else bisect_left(changed, old.index[number + 1].first, done)
        here: dict[Key, bytes | None] = {}
        for block in old.index[number : number + 1]:
            if done == end and has_same_fields and not rewrites and not packer.size:
                packer.put(block.first, block.hints, old.packed(block))
                continue
            keys, lines = old.open(block)
            here.update(zip(map(_as_key, keys), lines, strict=True))
            if rewrites or not has_same_fields:
                for key, row in zip(list(here), old.rows_in(lines), strict=True):
                    if (new := rewritten(key, row, rewrites)) is not row or not has_same_fields:
                        here[key] = _line_of(new)
        newer, done = dict.fromkeys(changed[done:end]), end
        for key in sorted(here | newer):
            if line := _line_of(table.get(key)) if key in newer else here[key]:
                packer.add(key, line)
            if packer.size >= 2 * BLOCK_SIZE:
                packer.pack(1 / 2)
                yield
        if packer.size >= BLOCK_SIZE / 2 or is_last:
            packer.pack()
    return Blocks(spool, row_type, row_type._fields, packer.index)


def _line_of(row: object) -> bytes | None:
    return None if row is None else to_json_unchecked(row)
