"""Homes with many records, each decided by the real stages. They take minutes to make, so they are kept."""

import asyncio
import multiprocessing
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.workload import CACHE, CALLS_A_SESSION, gate_requests, policy
from wardstream.config.settings import StorageSettings
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.service.sandbox import Sandbox
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.decide.batch import Delivery
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.decide.stage import Decider
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.streams.sink import Sink
from wardstream.topics.events import new_event
from wardstream.topics.names import Topic

BATCH = 2000


@contextmanager
def grown(calls: list[dict], records: int) -> Iterator[Sandbox]:
    """A copy of a home with so many verdicts, in a tenth as many sessions."""
    kept = CACHE / f"home-{records}"
    if not (kept / "ready").exists():
        print(f"Deciding {records:,} calls into {kept}, once", file=sys.stderr)
        shutil.rmtree(kept, ignore_errors=True)
        # In a process of its own, since a process can open only one chDB.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(_grow, (kept, calls, records))
        (kept / "ready").touch()
    with (
        TemporaryDirectory() as folder,
        Sandbox(shutil.copytree(kept, Path(folder, "home"), symlinks=True), policy()) as sandbox,
    ):
        yield sandbox


def _grow(folder: Path, calls: list[dict], records: int) -> None:
    home, every = Home(folder), StorageSettings().snapshot_every
    KeyFile(home).ensure()
    Tokens(home).write_first_tokens()
    requests = islice(gate_requests(calls, records // CALLS_A_SESSION), records)

    def delivery(topic: Topic, kind: str, fields: dict) -> Delivery:
        return Delivery(
            new_event(topic, kind, fields, sent_at=time.time(), principal="agent"), {"topic": topic}
        )

    async def decide_all(archive: Archive) -> None:
        async with SqliteLog(home.decision_log) as log:
            await open_chains([log])
            decider, sink = (
                Decider(log, snapshot_every=every, notary=Notary(home)),
                Sink(log, archive, trim_every=every),
            )
            # Nobody answers prompts here. They lapse soon, as they would have over a real trail's months.
            document = policy() | {"action_gating": {"approval_ttl_seconds": 5}}
            await decider.handle(
                [delivery(Topic.CONTROL, "policy", {"event_id": "p", "revision": 1, "document": document})]
            )
            while some := [delivery(Topic.ACTIONS, "gate", one) for one in islice(requests, BATCH)]:
                replies = await decider.handle(some)
                await sink.catch_up()
                if replies[-1]["record"]["seq"] >= records:
                    break
            await decider.close()

    with Archive(ClickHouseSettings(), home) as archive:
        asyncio.run(decide_all(archive))
