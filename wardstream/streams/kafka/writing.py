"""Writing messages to one partition, in as few of Kafka's batches as hold them."""

import asyncio
from collections.abc import Iterator, Sequence

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch

BATCH_BYTES = 1 << 20
"""Before it is packed. A larger message has a batch to itself."""

Message = tuple[bytes | None, bytes]
"""A key and a value."""
Headers = Sequence[tuple[str, bytes]]


async def write(
    producer: AIOKafkaProducer,
    topic: str,
    partition: int,
    messages: Sequence[Message],
    headers: Headers = (),
    *,
    packs: bool,
) -> list[int]:
    """Where each message landed, once all are acknowledged."""
    codec = DefaultRecordBatch.CODEC_ZSTD if packs else DefaultRecordBatch.CODEC_NONE
    counts, acks = [], []
    for batch in _batches(messages, [*headers], codec):
        counts.append(batch.record_count())
        acks.append(await producer.send_batch(batch, topic, partition=partition))
    firsts = [await acks[0]] if len(acks) == 1 else await asyncio.gather(*acks)
    return [first.offset + step for first, count in zip(firsts, counts, strict=True) for step in range(count)]


def _batches(messages: Sequence[Message], headers: Headers, codec: int) -> Iterator[BatchBuilder]:
    batch = None
    for key, value in messages:
        if batch is None or not batch.append(timestamp=None, key=key, value=value, headers=headers):
            if batch is not None:
                yield batch
            batch = BatchBuilder(BATCH_BYTES, codec)
            batch.append(timestamp=None, key=key, value=value, headers=headers)
    if batch is not None:
        batch.close()
        yield batch
