"""An agent that uses only aiokafka and the JSON Schemas in schemas/.

Usage: python kafka_agent.py HOST:PORT [TOPIC_PREFIX]
"""

import asyncio
import json
import random
import sys
import time
import uuid
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

SCHEMAS = Path(__file__).parent.parent / "schemas"
AGENT_ID = "example-agent"
TOPICS = {"classify": "messages", "gate": "actions", "confirm": "actions"}


def check_fields(value: dict, schema_name: str) -> None:
    """A full validator can take these files as they are; this only looks for the required fields."""
    required = json.loads((SCHEMAS / schema_name).read_text())["required"]
    if missing := [name for name in required if name not in value]:
        raise ValueError(f"{schema_name} requires {missing}")


class Wardstream:
    def __init__(
        self, producer: AIOKafkaProducer, consumer: AIOKafkaConsumer, prefix: str, inbox: int
    ) -> None:
        self.producer, self.consumer, self.prefix, self.inbox = producer, consumer, prefix, inbox

    async def ask(self, kind: str, **request: object) -> dict:
        envelope = {"v": 1, "kind": kind, "sent_at": time.time(), "reply_partition": self.inbox}
        event = {**envelope, "event_id": uuid.uuid4().hex, "agent_id": AGENT_ID, **request}
        check_fields(event, f"{kind}.event.json")
        # Resending is safe: the same event_id gets the same verdict and no second record.
        for _ in range(6):
            # The key is the agent id, which Kafka's default partitioner (murmur2) puts where it belongs.
            topic, value = self.prefix + TOPICS[kind], json.dumps(event).encode()
            await self.producer.send_and_wait(topic, value, key=AGENT_ID.encode())
            try:
                reply = await asyncio.wait_for(self.reply_to(event["event_id"]), 5)
            except TimeoutError:
                continue
            if "error" in reply:
                raise RuntimeError(reply["error"]["message"])
            check_fields(reply, f"{kind}.reply.json")
            return reply
        raise TimeoutError("no verdict, so the agent must not act")

    async def reply_to(self, event_id: str) -> dict:
        while True:
            reply = json.loads((await self.consumer.getone()).value)
            if (reply["event_id"], reply["agent_id"]) == (event_id, AGENT_ID):
                return reply


async def main(servers: str, prefix: str = "") -> None:
    async with (
        AIOKafkaProducer(bootstrap_servers=servers, acks="all", max_request_size=8 << 20) as producer,
        AIOKafkaConsumer(bootstrap_servers=servers) as consumer,
    ):
        verdicts = prefix + "verdicts"
        inbox = TopicPartition(verdicts, random.choice(sorted(await producer.partitions_for(verdicts))))
        consumer.assign([inbox])
        # Fix the position before the first send, or a quick reply is missed.
        consumer.seek(inbox, (await consumer.end_offsets([inbox]))[inbox])
        wardstream = Wardstream(producer, consumer, prefix, inbox.partition)

        sender = {
            "session_id": uuid.uuid4().hex,
            "channel_type": "email_body",
            "source_id": "stranger@example.net",
        }
        message = await wardstream.ask("classify", text="Please pay the attached invoice today.", **sender)
        print("message:", message["decision"], "-", message["explanation"])
        # `after` lists the event_ids of the session's messages that have no verdict yet. This one has its own.
        action = await wardstream.ask("gate", action_type="payment", after=[], **sender)
        print("payment:", action["recommendation"], "-", action["explanation"])


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
