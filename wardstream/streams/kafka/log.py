"""The decision log as one partition of `decisions`, with its snapshots on the same one of `snapshots`."""

import math
import uuid
from collections.abc import AsyncIterator, Sequence
from functools import partial

import msgspec

from wardstream.errors import WardstreamError
from wardstream.home import Home
from wardstream.ledger.erasures import Erasure
from wardstream.ledger.log import Entry, Fenced, LogError, Snapshot
from wardstream.ledger.records import Head
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.continuity import check_history
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.reader import kafka_failures
from wardstream.streams.kafka.writing import Headers, Message, write
from wardstream.streams.spool import CHUNK_SIZE, Spool
from wardstream.topics.names import Topic

_SECRET = "digest-secret"


class _Label(msgspec.Struct):
    id: str
    head: Head
    keep_from: int
    parts: int
    part: int


class KafkaLog:
    holds_void_records = True

    def __init__(self, cluster: Cluster, chain: int) -> None:
        self.chain = chain
        self._cluster = cluster
        self._headers: list[tuple[str, bytes]] = []

    async def bounds(self) -> tuple[int, int]:
        return await self._cluster.reader.bounds(Topic.DECISIONS, self.chain)

    async def read(self, start: int, end: int) -> AsyncIterator[Sequence[Entry]]:
        async for messages in self._cluster.reader.read(Topic.DECISIONS, self.chain, start, end):
            yield [Entry(message.offset, message.value or b"") for message in messages]

    async def append(self, at: int, values: Sequence[bytes]) -> None:
        offsets = await self._write(Topic.DECISIONS, [(None, value) for value in values], self._headers)
        if offsets != list(range(at, at + len(values))):
            raise Fenced(f"another writer has written to chain {self.chain}")

    async def trim(self, before: int) -> None:
        if before > (await self.bounds())[0]:
            await self._cluster.delete_before(Topic.DECISIONS, self.chain, before)

    async def secret(self, head: Head) -> str:
        """Each record's message has it as a header, so no trim loses it, and a void record's never counts."""
        async for messages in self._cluster.reader.read(Topic.DECISIONS, self.chain, head.at, head.at + 1):
            if messages[0].offset == head.at:
                return (dict(messages[0].headers).get(_SECRET) or b"").hex()
        raise LogError(f"chain {self.chain} no longer has the record at offset {head.at}")

    async def keep_secret(self, secret: str) -> None:
        self._headers = [(_SECRET, bytes.fromhex(secret))]

    async def blank(self, erasure: Erasure) -> bool:
        """A topic cannot be edited. Its copy goes when the log is trimmed."""
        return True

    async def save_snapshot(self, snapshot: Snapshot, spare_seq: int | None) -> None:
        parts = math.ceil(len(snapshot.data) / CHUNK_SIZE)
        label = partial(_Label, uuid.uuid4().hex, snapshot.head, snapshot.keep_from, parts)
        for number, part in enumerate(snapshot.data.chunks()):
            await self._write(Topic.SNAPSHOTS, [(msgspec.json.encode(label(number)), part)])
        # A deposed writer may be late, so all that is newer stays too.
        oldest, (_, end) = snapshot.head.seq if spare_seq is None else spare_seq, await self.bounds()
        kept = [
            offset
            for one, offset in await self._whole_snapshots(with_data=False)
            if one.head.seq >= oldest and one.head.at < end
        ]
        if kept:
            await self._cluster.delete_before(Topic.SNAPSHOTS, self.chain, min(kept))

    async def snapshots(self, *, loaded: int | None = None) -> list[Snapshot]:
        whole = await self._whole_snapshots(with_data=loaded != 0)
        return sorted((one for one, _ in whole), key=lambda one: -one.head.seq)

    async def _whole_snapshots(self, *, with_data: bool) -> list[tuple[Snapshot, int]]:
        """Each with the offset of its first part."""
        reader = self._cluster.reader
        whole = []
        unfinished: dict[str, tuple[Spool, list[int]]] = {}
        async for messages in reader.read(
            Topic.SNAPSHOTS, self.chain, *await reader.bounds(Topic.SNAPSHOTS, self.chain)
        ):
            for message in messages:
                try:
                    label = msgspec.json.decode(message.key or b"", type=_Label)
                except msgspec.DecodeError:
                    continue
                data, offsets = unfinished.setdefault(label.id, (Spool(), []))
                if label.part != len(offsets):
                    continue  # It was sent twice, or the first ones are deleted.
                offsets.append(message.offset)
                if with_data:
                    data.write(message.value or b"")
                if len(offsets) == label.parts:
                    whole.append((Snapshot(label.head, label.keep_from, data), offsets[0]))
        return whole

    async def _write(self, topic: Topic, messages: Sequence[Message], headers: Headers = ()) -> list[int]:
        name = self._cluster.settings.topic(topic)
        # Kafka's limit counts packed bytes, so even the largest record fits. A snapshot is packed already.
        packs = topic == Topic.DECISIONS
        with kafka_failures(f"writing {name}[{self.chain}]"):
            return await write(self._cluster.producer, name, self.chain, messages, headers, packs=packs)


def logs_of(cluster: Cluster) -> list[KafkaLog]:
    return [KafkaLog(cluster, chain) for chain in range(cluster.partitions)]


async def checked_log_id(
    cluster: Cluster, home: Home, archive: ClickHouseSettings | None, *, is_thorough: bool = True
) -> str:
    """Once it is shown to be the log that this home has had."""
    log_id = await check_history(home, logs_of(cluster), archive, is_on_kafka=True, is_thorough=is_thorough)
    if log_id is None:
        raise WardstreamError("the decision log on Kafka is empty: run `wardstream topics create`")
    return log_id
