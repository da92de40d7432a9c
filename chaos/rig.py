"""One deployment under load, as a fault gets it."""

import asyncio
import random
from collections.abc import Coroutine
from dataclasses import dataclass, field

from chaos.client import Client
from chaos.disk import Disk
from chaos.fleet import Fleet
from chaos.history import History
from chaos.load import Load
from chaos.observer import KafkaObserver, select
from chaos.waiting import until
from devtools.broker import Node

STAFF = {"clickhouse": 1, "classify": 1, "decide": 2, "sink": 1}


@dataclass
class Rig:
    fleet: Fleet
    nodes: list[Node]
    """Empty on a broker that is not ours to harm."""
    kafka_disk: Disk
    archive_disk: Disk
    kafka: KafkaObserver
    client: Client
    load: Load
    history: History
    rng: random.Random
    failovers: list[float] = field(default_factory=list)
    unplanned_exits: list[str] = field(default_factory=list)
    _tasks: list[asyncio.Task] = field(default_factory=list)

    @property
    def partitions(self) -> range:
        return range(self.client.partitions)

    def start(self, work: Coroutine) -> asyncio.Task:
        self._tasks.append(asyncio.create_task(work))
        return self._tasks[-1]

    async def stop_tasks(self) -> None:
        """One that has failed fails the run."""
        tasks, self._tasks = self._tasks, []
        ended = [task for task in tasks if not task.cancel()]
        await asyncio.gather(*tasks, return_exceptions=True)
        for task in ended:
            task.result()

    def kill(self, *roles: str) -> None:
        for member in [member for role in roles for member in self.fleet.of(role)]:
            self.fleet.kill(member)

    async def answered(self, asking: Coroutine) -> dict:
        return await until("an answer", lambda: asking)

    def any_session(self) -> dict:
        return self.load.session_on(self.rng.choice(self.partitions))

    def restart_the_dead(self) -> None:
        """As a supervisor would. A fault takes its own victims out of the fleet, so these died by themselves."""
        for member in [member for member in self.fleet.members if member.has_ended]:
            self.unplanned_exits.append(f"{member.output.name} ended with {member.process.returncode}")
            self.fleet.kill(member)
            self.fleet.start(member.role)

    async def heal(self) -> None:
        """Back to full strength, with every partition giving verdicts and the archive catching up."""
        for role, count in STAFF.items():
            for _ in range(count - len(self.fleet.of(role))):
                self.fleet.start(role)
        for role in ("classify", "decide", "sink"):
            await self.until_working(role)
        await self.verdicts_everywhere()
        await self.until_archived()

    async def until_working(self, role: str, count: int | None = None) -> None:
        async def is_working() -> bool:
            self.restart_the_dead()
            await asyncio.sleep(0.2)
            shares, members = await self.kafka.shares(role), count or len(self.fleet.of(role))
            # Faust gives a third worker none of four partitions, since the busiest would still have two.
            return len(shares) == members and sum(map(bool, shares)) >= min(members, 2)

        await until(f"the {role} workers to share the partitions", is_working)

    async def verdicts_everywhere(self) -> None:
        probes = asyncio.gather(*map(self.load.probe, self.partitions))
        try:
            await until("verdicts on every partition", lambda: self.restart_the_dead() or probes.done())
            probes.result()
        finally:
            probes.cancel()

    async def until_archived(self) -> None:
        """All that the log holds at this call."""
        lengths = {number: len(chain) for number, chain in self.history.chains.items()}

        async def has_caught_up() -> bool:
            self.restart_the_dead()
            await asyncio.sleep(0.3)
            stored = await self.archived()
            return all(stored.get(number, 0) >= length for number, length in lengths.items())

        await until("the archive to catch up", has_caught_up)

    async def archived(self) -> dict[int, int]:
        """The length of each chain."""
        sql = "SELECT chain, toUInt32(max(seq) + 1) FROM wardstream.stored_records GROUP BY chain"
        return dict(await select(self.fleet.clickhouse_port, sql))

    async def let_pass(self, events: int) -> None:
        target = len(self.history.questions) + events
        await until(f"{events} more events", lambda: len(self.history.questions) >= target)
