"""One decide worker on one partition, beside a bare aiokafka echo and a plain Faust agent on the same broker."""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path

import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from benchmarks.speed.http_load import send, settle
from benchmarks.speed.peer_processes import PEERS
from benchmarks.speed.timing import CpuMeter, median_ratio, percentile_ms
from benchmarks.speed.workload import gate_requests, policy
from devtools.broker import running_broker
from wardstream.client import AsyncClient, Client, KafkaSettings
from wardstream.service.sandbox import Sandbox
from wardstream.streams.kafka.layout import topic_config
from wardstream.topics.events import encode_event
from wardstream.topics.names import Topic
from wardstream.topics.requester import started

ROUND_TRIPS = 1000
ROUNDS = 5
EVENTS_A_ROUND = 6000
SESSIONS = 500
HTTP_GATES = 3000
MESSAGES = 300
ECHOES = ("aiokafka", "recording", "faust")
_BULK_INBOX = 0


class Loop:
    """A bare client: bytes go to one topic, and come back on another."""

    def __init__(self, server: str, source: str, inbox: TopicPartition) -> None:
        self._source, self._inbox = source, inbox
        self._producer = AIOKafkaProducer(bootstrap_servers=server, acks="all", max_batch_size=256 << 10)
        self._consumer = AIOKafkaConsumer(bootstrap_servers=server)
        self._replies: asyncio.Queue[bytes] = asyncio.Queue()

    async def start(self, stack: AsyncExitStack) -> "Loop":
        await stack.enter_async_context(self._producer)
        await stack.enter_async_context(self._consumer)
        self._consumer.assign([self._inbox])
        self._consumer.seek(self._inbox, (await self._consumer.end_offsets([self._inbox]))[self._inbox])
        stack.callback(asyncio.create_task(self._listen()).cancel)
        return self

    async def seconds_for(self, events: list[bytes], expected: bytes = b"") -> float:
        began = time.perf_counter()
        for event in events:
            await self._producer.send(self._source, event, partition=0)
        for _ in events:
            if expected not in (reply := await self._replies.get()):
                raise RuntimeError(f"no new verdict: {reply!r}")
        return time.perf_counter() - began

    async def _listen(self) -> None:
        while True:
            for message in (await self._consumer.getmany(timeout_ms=1000)).get(self._inbox, ()):
                self._replies.put_nowait(message.value)


def encoded(requests: Iterator[dict], count: int) -> list[bytes]:
    envelope = {"sent_at": time.time(), "reply_partition": _BULK_INBOX, "principal": None}
    return [encode_event("gate", request | {"after": []}, **envelope) for request in islice(requests, count)]


def measure(calls: list[dict], _: object) -> dict[str, float]:
    with ExitStack() as stack:
        server = stack.enter_context(running_broker()).address
        section = {"bootstrap_servers": server, "partitions": 1}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sandbox = stack.enter_context(Sandbox(folder, policy() | {"kafka": section}))
        sandbox.run("topics", "create").check_returncode()
        uvloop.run(create_echo_topics(server))
        pids = {}
        for kind in ECHOES:
            command = [sys.executable, PEERS / "echo.py", kind, server, f"{kind}-in", f"{kind}-out"]
            stack.callback((echo := stack.enter_context(subprocess.Popen(command))).kill)
            pids[f"{kind}_echo"] = echo.pid
        for role in ("classify", "decide"):
            pids[f"kafka_{role}"] = sandbox.start("worker", "--role", role).pid
        # With chDB, it is the service that runs the sink.
        pids["kafka_sink"] = pids["kafka_gateway_and_sink"] = sandbox.serve().pid
        meter, requests = CpuMeter(pids), gate_requests(calls, SESSIONS)
        figures = uvloop.run(compare(server, KafkaSettings(**section), sandbox, meter, requests))
        use_other_stages(sandbox, meter, requests)
        return figures | meter.figures()


def use_other_stages(sandbox: Sandbox, meter: CpuMeter, requests: Iterator[dict]) -> None:
    """The gates that are compared pass neither the gateway nor the scan. A call's arguments make a short text."""
    settle(sandbox)
    with meter.counting(HTTP_GATES, "kafka_gateway_and_sink"):
        send(sandbox, islice(requests, HTTP_GATES), 32)
        settle(sandbox)
    with Client(sandbox.url, sandbox.token("agent")) as client, meter.counting(MESSAGES, "kafka_classify"):
        for request in islice(requests, MESSAGES):
            client.classify(json.dumps(request["arguments"]), session_id="read", channel_type="tool_result")


async def create_echo_topics(server: str) -> None:
    ends = {"in": Topic.ACTIONS, "out": Topic.VERDICTS}
    like = {f"{kind}-{end}": topic for kind in ECHOES for end, topic in ends.items()}
    like["recording"] = Topic.DECISIONS
    settings = KafkaSettings(bootstrap_servers=server)
    async with started(AIOKafkaAdminClient(**settings.connection()), settings) as admin:
        await admin.create_topics(
            [NewTopic(name, 1, 1, topic_configs=topic_config(topic, 1)) for name, topic in like.items()]
        )


async def compare(
    server: str, settings: KafkaSettings, sandbox: Sandbox, meter: CpuMeter, requests: Iterator[dict]
) -> dict:
    async with AsyncExitStack() as stack, asyncio.timeout(1800):
        bare, recording, agent = [
            await Loop(server, f"{kind}-in", TopicPartition(f"{kind}-out", 0)).start(stack) for kind in ECHOES
        ]
        worker = await Loop(
            server, Topic.ACTIONS.value, TopicPartition(Topic.VERDICTS.value, _BULK_INBOX)
        ).start(stack)
        rates, agents_rates, lags = [], [], []
        for number in range(ROUNDS + 1):  # The first warms up the broker's compiler, and is left out.
            events = encoded(requests, EVENTS_A_ROUND)
            counting = partial(meter.counting, len(events)) if number else lambda *_: nullcontext()
            with counting("faust_echo"):
                agents_rates.append(len(events) / await agent.seconds_for(events))
            with counting("kafka_decide", "kafka_sink"):
                rates.append(len(events) / await worker.seconds_for(events, b'"replayed":false'))
                lags.append(await asyncio.to_thread(settle, sandbox))

        client = await stack.enter_async_context(AsyncClient(kafka=settings))
        ours, echoed, recorded = [], [], []
        for request in islice(requests, 2 * ROUND_TRIPS):
            echoed.append(await bare.seconds_for(encoded(iter([request]), 1)))
            recorded.append(await recording.seconds_for(encoded(iter([request]), 1)))
            began = time.perf_counter()
            await client.gate(**request)
            ours.append(time.perf_counter() - began)
        ours, echoed, recorded = ours[ROUND_TRIPS:], echoed[ROUND_TRIPS:], recorded[ROUND_TRIPS:]
    return {
        "kafka_latency": statistics.median(ours) / statistics.median(echoed),
        "kafka_gate_p50_ms": percentile_ms(ours, 50),
        "kafka_gate_p99_ms": percentile_ms(ours, 99),
        "kafka_echo_p50_ms": percentile_ms(echoed, 50),
        "kafka_echo_p99_ms": percentile_ms(echoed, 99),
        "kafka_recording_echo_p50_ms": percentile_ms(recorded, 50),
        "kafka_throughput": median_ratio(rates[1:], agents_rates[1:]),
        "kafka_verdicts_a_second": statistics.median(rates[1:]),
        "faust_echoes_a_second": statistics.median(agents_rates[1:]),
        "kafka_sink_lag_records": max(lags[1:]),
    }
