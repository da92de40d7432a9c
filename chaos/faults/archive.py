"""ClickHouse failing, while verdicts go on."""

import signal

from chaos.faults.workers import spring
from chaos.observer import http
from chaos.rig import Rig
from chaos.waiting import until

EVENTS_MEANWHILE = 300


async def outage(rig: Rig) -> str:
    """It dies with an insert stored and not acknowledged."""
    (sink,) = rig.fleet.of("sink")
    complaints = sink.times_said("ClickHouse")
    await spring(rig, "clickhouse.insert.after", signal.SIGKILL)
    await until("the sink to complain", lambda: sink.times_said("ClickHouse") > complaints)
    await rig.let_pass(EVENTS_MEANWHILE)
    return f"it was killed, the sink complained, and {EVENTS_MEANWHILE} more events were answered"


async def full_disk(rig: Rig) -> str:
    async def failed_inserts() -> int:
        return int((await http(rig.fleet.clickhouse_port, "/failed_inserts"))[1] or 0)

    async def has_failed() -> bool:
        return await failed_inserts() > before

    before = await failed_inserts()
    with rig.archive_disk.full(member.process.pid for member in rig.fleet.of("clickhouse")) as means:
        await until("an insert to fail", has_failed)
        await rig.let_pass(EVENTS_MEANWHILE)
    return f"{means} failed {await failed_inserts() - before} inserts"
