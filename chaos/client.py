"""An agent on the bare topics. It keeps all that it sent and every reply that it could have acted on."""

import asyncio
import hashlib
import itertools
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2

from chaos.history import History, Question

RESEND_SECONDS = 3.0


def partition_of(agent_id: str, partitions: int) -> int:
    return (murmur2(agent_id.encode()) & 0x7FFFFFFF) % partitions


@dataclass
class Client:
    producer: AIOKafkaProducer
    prefix: str
    partitions: int
    history: History
    _numbers: itertools.count = field(default_factory=itertools.count)
    _waiting: dict[tuple[str, str], asyncio.Future] = field(default_factory=dict)

    def question(self, topic: str, kind: str, *, refusal: str | None = None, **fields) -> Question:
        fields = {"event_id": f"e{next(self._numbers)}", **fields}
        covered = {name: value for name, value in fields.items() if name not in ("event_id", "agent_id")}
        canonical = json.dumps({**covered, "kind": kind}, sort_keys=True, separators=(",", ":"))
        digest = hashlib.sha256(canonical.encode()).hexdigest()
        return Question(topic, kind, fields, digest, time.time(), refusal)

    async def ask(self, topic: str, kind: str, **fields) -> dict:
        return await self.put(self.question(topic, kind, **fields))

    async def put(self, question: Question) -> dict:
        """Sends it again and again, until a reply comes."""
        self.history.questions[question.key] = question
        reply = self._waiting.setdefault(question.key, asyncio.get_running_loop().create_future())
        while not reply.done():
            await self.send(question)
            await asyncio.wait([reply], timeout=RESEND_SECONDS)
        return reply.result()

    async def send(self, question: Question) -> None:
        envelope = {"v": 1, "kind": question.kind, "sent_at": question.sent_at, "reply_partition": 0}
        value = json.dumps(question.fields | envelope).encode()
        await self._produce(question.topic, partition_of(question.fields["agent_id"], self.partitions), value)

    async def send_junk(self, topic: str, partition: int, value: bytes, refusal: str) -> None:
        if (offset := await self._produce(topic, partition, value)) is not None:
            self.history.junk[topic, partition, offset] = refusal

    def hear(self, value: bytes) -> None:
        reply = json.loads(value)
        if reply["kind"] == "approval_ended":
            self.history.notices.append(reply["approval"])
            return
        self.history.replies.append(reply)
        if waiting := self._waiting.pop((reply["event_id"], reply["request_digest"]), None):
            waiting.set_result(reply)

    async def _produce(self, topic: str, partition: int, value: bytes) -> int | None:
        with suppress(KafkaError):
            return (await self.producer.send_and_wait(self.prefix + topic, value, partition=partition)).offset
        return None
