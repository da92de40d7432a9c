"""The CPU time of each step of a gate, with no transport: what no way of delivering events can save."""

import asyncio
import gc
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from benchmarks.speed.workload import gate_requests, policy
from wardstream.home import Home
from wardstream.policy.actions.examination import examine
from wardstream.policy.document import parse_policy
from wardstream.policy.secrets.catalogue import load_catalogue
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.decide.batch import Delivery
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.decide.stage import Decider
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.queues import BATCH_SIZE
from wardstream.streams.sink import Sink
from wardstream.topics.events import decode_event, encode_event
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.names import Topic

BATCHES = 40
SESSIONS = 500


def measure(calls: list[dict], _: object) -> dict[str, float]:
    load_catalogue()
    gc.set_threshold(10_000)  # As in a service.
    with tempfile.TemporaryDirectory() as folder:
        seconds = asyncio.run(seconds_by_step(Home(Path(folder)), gate_requests(calls, SESSIONS)))
    seconds["ordered"] = seconds.pop("decide") - seconds["examine"]
    return {f"step_{name}_cpu_us": spent / BATCHES / BATCH_SIZE * 1e6 for name, spent in seconds.items()}


def encoded(kind: str, fields: dict) -> bytes:
    return encode_event(kind, fields, sent_at=time.time(), reply_partition=0, principal=None)


def delivered(topic: Topic, value: bytes) -> Delivery:
    return Delivery(decode_event(topic, value, default_event_id="first"), {"topic": topic})


async def seconds_by_step(home: Home, requests: Iterator[dict]) -> Counter[str]:
    seconds: Counter[str] = Counter()

    @contextmanager
    def step(name: str) -> Iterator[None]:
        began = time.process_time()
        yield
        seconds[name] += time.process_time() - began

    home.create()
    rules = parse_policy(policy())
    async with SqliteLog(home.decision_log) as log:
        await open_chains([log])
        decider = Decider(log, snapshot_every=10 * BATCHES * BATCH_SIZE)
        await decider.handle(
            [delivered(Topic.CONTROL, encoded("policy", {"revision": 1, "document": policy()}))]
        )
        for _ in range(BATCHES):
            values = [encoded("gate", request | {"after": []}) for request in islice(requests, BATCH_SIZE)]
            with step("read"):
                deliveries = [delivered(Topic.ACTIONS, value) for value in values]
            with step("examine"):
                for request in (one.item.request for one in deliveries):
                    examine(request, rules.settings_for(request.tool, NOWHERE))
            with step("decide"):
                replies = await decider.handle(deliveries)
            if refused := next((reply for reply in replies if "error" in reply), None):
                raise RuntimeError(f"no verdict: {refused}")
        with Archive(ClickHouseSettings(), home) as archive:
            sink = Sink(log, archive, trim_every=10 * BATCHES * BATCH_SIZE)
            await sink.resume()
            with step("sink"):
                await sink.catch_up()
    return seconds
