"""Input written straight to a topic, with none of the client's checks."""

import asyncio
import json
import time

from aiokafka import AIOKafkaProducer


def produce(deployment, *messages, **options):
    async def send():
        async with AIOKafkaProducer(
            **deployment.kafka.connection(), max_request_size=16 << 20, **options
        ) as producer:
            for topic, partition, value in messages:
                await producer.send_and_wait(
                    deployment.kafka.topic(topic), value, key=b"\xff", partition=partition
                )

    asyncio.run(send())


def event(kind, **fields):
    fields = {"after": []} | fields if kind == "gate" else fields
    return json.dumps({"v": 1, "kind": kind, "sent_at": time.time(), "reply_partition": 0, **fields}).encode()
