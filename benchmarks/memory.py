"""Peak memory of `export` and `migrate`, as whole commands, on a trail and on one ten times as long.

python -m benchmarks.memory [--records N ...]
"""

import argparse
import asyncio
import logging
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
import uuid
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.trail import run
from benchmarks.speed.workload import CACHE
from chaos.fleet import free_port
from chaos.traps import FOLDER_VARIABLE
from devtools.broker import running_broker
from devtools.s3 import BUCKET, running_s3
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.ledger.log import follow
from wardstream.ledger.records import SALT_SIZE, seal
from wardstream.service.losses import NEVER
from wardstream.service.sandbox import Sandbox
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.decide.batch import Delivery
from wardstream.streams.decide.kinds.checkpoint import snapshot_body
from wardstream.streams.decide.recovery import open_chains
from wardstream.streams.decide.replay_window import Window
from wardstream.streams.decide.snapshot_binding import binding_of
from wardstream.streams.decide.snapshots import take_snapshot
from wardstream.streams.decide.stage import Decider
from wardstream.streams.decide.writer import Writer
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.signing.notary import KeyFile, Notary
from wardstream.topics.events import new_event
from wardstream.topics.names import Topic

SESSIONS = 1000
PAGE = 10_000
_PLACE = ("v", "log_id", "chain", "seq", "at", "prev", "time_us", "content_hash")


async def _fill(home: Home, archive: Archive, records: int) -> None:
    """One call is decided in each session. The rest are copies of those, sealed in turn into the same chain."""

    def delivery(topic: Topic, kind: str, **fields: object) -> Delivery:
        event = new_event(
            topic, kind, {"event_id": uuid.uuid4().hex, **fields}, sent_at=time.time(), principal="agent"
        )
        return Delivery(event, {"topic": topic})

    async with SqliteLog(home.decision_log) as log:
        await open_chains([log])
        decider = Decider(log, snapshot_every=NEVER, notary=Notary(home))
        await decider.handle([delivery(Topic.CONTROL, "policy", revision=1, document={})])
        call = {"tool": "Read", "action_type": "read", "arguments": {"file_path": "docs/notes.md"}}
        await decider.handle(
            [
                delivery(Topic.ACTIONS, "gate", agent_id=f"a{n % 50}", session_id=f"s{n}", **call)
                for n in range(SESSIONS)
            ]
        )
        partition = await decider.settled()
        page = [record async for some in follow(log, None, NEVER) for record in some]
        archive.insert(page)
        bodies = cycle(
            [
                ({k: v for k, v in one.header.items() if k not in _PLACE}, one.content())
                for one in page[-SESSIONS:]
            ]
        )
        while missing := records - partition.tree.size:
            page = []
            for fields, content in islice(bodies, min(missing, PAGE)):
                head, fields = partition.head, fields | {"event_id": uuid.uuid4().hex}
                place = {"at": head.at + 1, "time_us": head.time_us + 1, "salt": os.urandom(SALT_SIZE)}
                page.append(seal(head, fields=fields, content=content, **place))
                partition.head = page[-1].head
                partition.tree.add(bytes.fromhex(page[-1].hash))
            archive.insert(page)
        partition.window, last = Window(), partition.head.at
        snapshot, writer = await take_snapshot(partition), Writer(partition, last + 1, time.time_ns() // 1000)
        writer.append(snapshot_body(binding_of(snapshot), partition, None))
        await log.trim(2 * SESSIONS)
        await log.append(last, [page[-1].encode(), writer.records[0].encode()])
        await log.save_snapshot(snapshot, None)


def _make_home(folder: Path, records: int) -> None:
    home = Home(folder)
    KeyFile(home).ensure()
    Tokens(home).write_first_tokens()
    with Archive(ClickHouseSettings(), home) as archive:
        asyncio.run(_fill(home, archive, records))


def home_of(records: int) -> Path:
    kept = CACHE / f"copies-{records}"
    if not (kept / "ready").exists():
        shutil.rmtree(kept, ignore_errors=True)
        # In a process of its own, since a process can open only one chDB.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(_make_home, (kept, records))
        (kept / "ready").touch()
    return kept


def measure(records: int, broker: str, s3: dict[str, str], folder: Path) -> None:
    def report(name: str, *arguments: str | Path) -> None:
        seconds, megabytes = run(sandbox, *arguments)
        print(f"{records:>10,} records  {name:40}{megabytes:6.0f} MB{seconds:7.1f} s", flush=True)

    def move(partitions: int, **archive: dict) -> None:
        shutil.copy(sandbox.home.config, folder / "old.yaml")
        kafka = {
            "bootstrap_servers": broker,
            "topic_prefix": f"{uuid.uuid4().hex}.",
            "partitions": partitions,
        }
        sandbox.configure({"kafka": kafka, **archive})

    sandbox = Sandbox(shutil.copytree(home_of(records), folder / "home", symlinks=True), {})
    sandbox.environment |= s3 | {FOLDER_VARIABLE: str(folder)}
    report("export", "export", "--output", folder / "whole")
    report("export --after", "export", "--output", folder / "next", "--after", folder / "whole")
    report("export --subject", "export", "--output", folder / "person", "--subject", "s7")
    report("export to S3", "export", "--output", f"s3://{BUCKET}/{records}")
    move(8)
    report("migrate to Kafka", "migrate")
    port = free_port()
    front = [sys.executable, "-m", "chaos.clickhouse", str(folder / "server"), str(port)]
    with subprocess.Popen(front, env=sandbox.environment) as server:
        try:
            move(16, clickhouse={"dsn": f"http://127.0.0.1:{port}"})
            report("migrate to 16 partitions and a server", "migrate", "--from", folder / "old.yaml")
        finally:
            server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().records
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    with TemporaryDirectory() as objects, running_broker() as broker, running_s3(Path(objects)) as s3:
        for records in sizes:
            with TemporaryDirectory() as folder:
                measure(records, broker.address, s3.environment, Path(folder))


if __name__ == "__main__":
    main()
