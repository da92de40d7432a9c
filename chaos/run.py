"""One run: start everything, strike under load, and audit."""

import asyncio
import math
import random
import sys
import time
import uuid
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from aiokafka import AIOKafkaProducer

from chaos.audit import audit
from chaos.checkpoints import signed_notes
from chaos.client import Client
from chaos.disk import Disk
from chaos.fleet import CommandFailed, Fleet
from chaos.history import History, Record
from chaos.load import Load
from chaos.observer import KafkaObserver, select
from chaos.plan import FAULTS, FINAL
from chaos.rig import Rig
from chaos.waiting import NeverHappened, until
from devtools.broker import running_cluster

PARTITIONS = 4
BROKERS = 3
_UNERASED = """
SELECT 1 FROM wardstream.stored_records WHERE NOT erased AND subject IN (
    SELECT arrayJoin(JSONExtract(header, 'erases', 'subjects', 'Array(String)'))
    FROM wardstream.stored_records WHERE kind = 'erasure'
) LIMIT 1
"""


@dataclass(frozen=True)
class Settings:
    faults: list[str]
    events: int
    seed: int = 1
    is_fenced: bool = True
    broker: str | None = None
    """The address of one to use in place of a cluster of the run's own."""
    minutes: float = math.inf


@dataclass
class Report:
    struck: list[tuple[str, str]] = field(default_factory=list)
    not_struck: list[str] = field(default_factory=list)
    stopped_by: str | None = None
    broken_promises: dict[str, list[str]] = field(default_factory=dict)
    unplanned_exits: list[str] = field(default_factory=list)
    failover_seconds: list[float] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    verify: str | None = None
    seconds: int = 0

    @property
    def has_passed(self) -> bool:
        return not (self.not_struck or self.stopped_by or self.broken_promises)


def run(settings: Settings, folder: Path) -> tuple[Report, History]:
    began = time.monotonic()
    with ExitStack() as stack:
        disks = [stack.enter_context(Disk(folder / name)) for name in ("kafka-disk", "archive-disk")]
        nodes = {}
        if settings.broker is None:
            nodes = stack.enter_context(running_cluster(BROKERS, folder / "brokers", disks[0].path))
        kafka = KafkaObserver(list(nodes) or [settings.broker], f"chaos-{uuid.uuid4().hex[:8]}.")
        section = {"bootstrap_servers": kafka.servers, "topic_prefix": kafka.prefix, "partitions": PARTITIONS}
        fleet = Fleet(folder, disks[1].path / "data", section, is_fenced=settings.is_fenced)
        stack.callback(fleet.kill_all)
        report, history = asyncio.run(_run(settings, fleet, kafka, list(nodes.values()), disks))
    report.seconds = round(time.monotonic() - began)
    return report, history


async def _run(
    settings: Settings, fleet: Fleet, kafka: KafkaObserver, nodes: list, disks: list
) -> tuple[Report, History]:
    fleet.start("clickhouse")
    await fleet.command("topics", "create")
    history, report = History(), Report(not_struck=list(settings.faults))
    producer = AIOKafkaProducer(bootstrap_servers=kafka.servers, acks="all", max_request_size=16 << 20)
    async with producer:
        client = Client(producer, kafka.prefix, PARTITIONS, history)
        load, rng = Load(client, settings.seed), random.Random(settings.seed)
        rig = Rig(fleet, nodes, *disks, kafka, client, load, history, rng)
        rig.start(kafka.follow("verdicts", 1, lambda _, __, value: client.hear(value)))
        rig.start(kafka.follow("decisions", PARTITIONS, history.witness))
        try:
            await _suffer(rig, settings, report)
        finally:
            await rig.stop_tasks()
    report.failover_seconds, report.unplanned_exits = rig.failovers, rig.unplanned_exits
    return report, history


async def _suffer(rig: Rig, settings: Settings, report: Report) -> None:
    try:
        await _load_and_strike(rig, settings, report)
    except (NeverHappened, CommandFailed) as error:
        report.stopped_by = str(error)
        rig.load.is_ending = True
    await _collect(rig)
    report.broken_promises, report.counts = audit(rig.history), _count(rig.history)
    if report.broken_promises or report.stopped_by:
        return
    try:
        report.verify = await rig.fleet.command("verify")
        for name in (name for name in FINAL if name in settings.faults):
            await _strike(rig, name, report)
    except (NeverHappened, CommandFailed) as error:
        report.stopped_by = str(error)


async def _load_and_strike(rig: Rig, settings: Settings, report: Report) -> None:
    deadline = time.monotonic() + 60 * settings.minutes
    await rig.heal()
    loading = rig.start(rig.load.run())
    faults = [name for name in settings.faults if name not in FINAL]
    for number, name in enumerate([*faults, None], 1):
        if time.monotonic() > deadline:
            report.stopped_by = f"the limit of {settings.minutes} minutes"
            break
        while (missing := settings.events * number // (len(faults) + 1) - len(rig.history.questions)) > 0:
            await rig.let_pass(min(missing, 500))
        if name:
            await _strike(rig, name, report)
            await rig.heal()
    rig.load.is_ending = True
    await until("the last replies", loading.done)
    # After these no record is due, and the junk on `control` has been passed.
    await rig.verdicts_everywhere()
    for partition in rig.partitions:
        await rig.load.checkpoint(rig.load.session_on(partition))


async def _strike(rig: Rig, name: str, report: Report) -> None:
    evidence = await FAULTS[name](rig)
    report.not_struck.remove(name)
    report.struck.append((name, evidence))
    print(
        f"{time.strftime('%X')} {len(rig.history.questions):>7,} events  {name}: {evidence}", file=sys.stderr
    )


async def _collect(rig: Rig) -> None:
    """The archive, once it is level with the log and has carried out its erasures, or else as it is."""
    history, port = rig.history, rig.fleet.clickhouse_port

    async def is_level() -> bool:
        await asyncio.sleep(0.5)
        stored = await rig.archived()
        unerased = await select(port, _UNERASED)
        return unerased == [] and stored == {number: len(chain) for number, chain in history.chains.items()}

    with suppress(NeverHappened):
        await until("the archive to be level with the log", is_level)
    rows = await select(port, "SELECT header, salt, content FROM wardstream.records")
    history.archive = [Record.of(*row) for row in rows]
    history.kept_checkpoints = [path.read_text() for path in rig.fleet.home.glob("checkpoints/*.txt")]


def _count(history: History) -> dict[str, int]:
    kinds = Counter(record.header["kind"] for chain in history.chains.values() for record in chain)
    return {
        "events": len(history.questions),
        "junk": len(history.junk),
        "replies": len(history.replies),
        "replayed_replies": sum(reply.get("replayed", False) for reply in history.replies),
        "records": kinds.total(),
        "void_records": len(history.void),
        "signed_checkpoints": len(signed_notes(history)),
        **{f"records.{kind}": count for kind, count in sorted(kinds.items())},
    }
