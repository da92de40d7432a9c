"""The decision log as one partition of `decisions`, with its snapshots on the same one of `snapshots`."""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Sequence
from typing import Any

from wardstream.ledger.erasures import Erasure
from wardstream.ledger.log import Entry, Fenced, Snapshot
from wardstream.ledger.records import Head
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.reader import kafka_failures
from wardstream.topics.encoding import to_json
from wardstream.topics.names import Topic

SNAPSHOT_PART_SIZE = 1 << 20


class KafkaLog:
    holds_void_records = True

    def __init__(self, cluster: Cluster, chain: int) -> None:
        self.chain = chain
        self._cluster = cluster

    async def bounds(self) -> tuple[int, int]:
        return await self._cluster.reader.bounds(Topic.DECISIONS, self.chain)

    async def read(self, start: int, end: int) -> AsyncIterator[Sequence[Entry]]:
        async for messages in self._cluster.reader.read(Topic.DECISIONS, self.chain, start, end):
            yield [Entry(message.offset, message.value or b"") for message in messages]

    async def append(self, at: int, values: Sequence[bytes]) -> None:
        offsets = await self._write(Topic.DECISIONS, [(None, value) for value in values])
        if offsets != list(range(at, at + len(values))):
            raise Fenced(f"another writer has written to chain {self.chain}")

    async def trim(self, before: int) -> None:
        if before > (await self.bounds())[0]:
            await self._cluster.delete_before(Topic.DECISIONS, self.chain, before)

    async def blank(self, erasure: Erasure) -> bool:
        """A topic cannot be edited. Its copy goes when the log is trimmed."""
        return True

    async def save_snapshot(self, snapshot: Snapshot) -> None:
        starts = range(0, len(snapshot.data), SNAPSHOT_PART_SIZE)
        label = {
            "id": uuid.uuid4().hex,
            "head": snapshot.head,
            "keep_from": snapshot.keep_from,
            "parts": len(starts),
        }
        parts = [
            (to_json({**label, "part": number}), snapshot.data[start : start + SNAPSHOT_PART_SIZE])
            for number, start in enumerate(starts)
        ]
        await self._write(Topic.SNAPSHOTS, parts)
        # What is kept is the newest whole one as read back, which a deposed writer's own may not be.
        if newest := await self._newest_whole_snapshot():
            await self._cluster.delete_before(Topic.SNAPSHOTS, self.chain, newest[1])

    async def newest_snapshot(self) -> Snapshot | None:
        newest = await self._newest_whole_snapshot()
        return newest[0] if newest else None

    async def _newest_whole_snapshot(self) -> tuple[Snapshot, int] | None:
        """With the offset of its first part."""
        reader = self._cluster.reader
        newest: tuple[Snapshot, int] | None = None
        unfinished: dict[str, dict[int, Any]] = {}
        async for messages in reader.read(
            Topic.SNAPSHOTS, self.chain, *await reader.bounds(Topic.SNAPSHOTS, self.chain)
        ):
            for message in messages:
                label = json.loads(message.key)
                parts = unfinished.setdefault(label["id"], {})
                parts[label["part"]] = message
                if len(parts) < label["parts"]:
                    continue
                del unfinished[label["id"]]
                head = Head(*label["head"])
                if newest is None or head.seq >= newest[0].head.seq:
                    data = b"".join(parts[number].value for number in sorted(parts))
                    newest = (
                        Snapshot(head, label["keep_from"], data),
                        min(part.offset for part in parts.values()),
                    )
        return newest

    async def _write(self, topic: Topic, messages: Sequence[tuple[bytes | None, bytes]]) -> list[int]:
        name, producer = self._cluster.settings.topic(topic), self._cluster.producer
        with kafka_failures(f"writing {name}[{self.chain}]"):
            acks = [
                await producer.send(name, value, key=key, partition=self.chain) for key, value in messages
            ]
            return [ack.offset for ack in await asyncio.gather(*acks)]


def logs_of(cluster: Cluster) -> list[KafkaLog]:
    return [KafkaLog(cluster, chain) for chain in range(cluster.partitions)]
