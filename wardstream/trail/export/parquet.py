"""Rows as a Parquet file, written a row group at a time."""

from collections.abc import Iterable, Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from wardstream.sinks.clickhouse.rows import READABLE_COLUMNS
from wardstream.topics.encoding import Json

GROUP_ROWS = 8192
GROUP_CHARACTERS = 16 << 20

_NOT_TEXT = {
    "time": pa.timestamp("us", "UTC"),
    "enforced": pa.bool_(),
    "erased": pa.bool_(),
    "reasons": pa.list_(pa.string()),
    "effects": pa.list_(pa.string()),
    "marks": pa.list_(pa.string()),
    "score": pa.float64(),
    # Signed, since Spark and Athena have no unsigned types.
    "policy_revision": pa.int64(),
    "chain": pa.int32(),
    "seq": pa.int64(),
}
SCHEMA = pa.schema((name, _NOT_TEXT.get(name, pa.string())) for name in READABLE_COLUMNS)
_AS_GIVEN = SCHEMA.set(SCHEMA.get_field_index("time"), pa.field("time", pa.string()))


def write_parquet(rows: Iterable[Json], file: IO[bytes]) -> None:
    with pq.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        for group in _groups(rows):
            writer.write_table(pa.Table.from_pylist(group, _AS_GIVEN).cast(SCHEMA))


def _groups(rows: Iterable[Json]) -> Iterator[list[Json]]:
    """Cut by size as well as by count, since one row may weigh megabytes."""
    group: list[Json] = []
    size = 0
    for row in rows:
        group.append(row)
        size += sum(len(value) for value in row.values() if isinstance(value, str))
        if len(group) == GROUP_ROWS or size >= GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group
