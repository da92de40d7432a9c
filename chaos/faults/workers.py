"""Workers that die, pause, join and leave."""

import asyncio
import signal
import time
from pathlib import Path

from chaos.fleet import Member
from chaos.rig import Rig
from chaos.traps import Trap
from chaos.waiting import NeverHappened, until

WRITES = {
    "classify": ["scored", "commit"],
    "decide": [
        *("records", "reply", "commit", "snapshot", "snapshot_trim"),
        *("checkpoint", "checkpoint_file", "key_change", "erasure", "overtaking"),
    ],
    "sink": ["insert", "blank", "log_trim", "commit"],
}
POINTS = [
    "decide.records.midway",
    *(
        f"{role}.{write}.{when}"
        for role, writes in WRITES.items()
        for write in writes
        for when in ("before", "after")
    ),
]


async def spring(rig: Rig, point: str, sent: signal.Signals) -> Member:
    """Whoever reached the point, once the signal has taken effect."""
    trap = Trap(rig.fleet.traps, point, sent)
    rig.start(_provoke(rig, point.split(".")[1]))
    try:
        pid = await until(f"a process to reach {point}", trap.victim)
    finally:
        trap.disarm()
    (victim,) = (member for member in rig.fleet.members if member.process.pid == pid)
    if sent == signal.SIGKILL:
        await until("its death", lambda: victim.process.poll() == -signal.SIGKILL)
        rig.fleet.kill(victim)
    else:
        await until("its pause", lambda: _state_of(pid) == "T")
    return victim


async def _provoke(rig: Rig, write: str) -> None:
    """The rarer writes would be long in coming by themselves."""
    if write == "key_change":
        await rig.fleet.command("keys", "rotate")
    elif write in ("erasure", "blank"):
        await rig.load.erasure(rig.any_session())
    elif write == "overtaking":
        await rig.load.large_calls(rig.any_session())
    elif write.startswith("checkpoint"):
        await rig.load.checkpoint(rig.any_session())


def _state_of(pid: int) -> str:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


async def crash(point: str, rig: Rig) -> str:
    return f"{(await spring(rig, point, signal.SIGKILL)).output.stem} died there"


async def failover(rig: Rig) -> str:
    """Nothing is started in its place until the other worker has answered on every partition."""
    rig.fleet.kill(rig.rng.choice(rig.fleet.of("decide")))
    killed_at = time.monotonic()
    answers = asyncio.gather(*(rig.load.gate(rig.load.session_on(one), "read") for one in rig.partitions))
    await until("the other worker to take over", answers.done)
    rig.failovers.append(round(time.monotonic() - killed_at, 1))
    return f"every partition answered {rig.failovers[-1]} s after the kill"


async def pause(point: str, rig: Rig) -> str:
    """It wakes in the midst of a write, after another worker has taken its partitions and moved them on."""
    sleeper = await spring(rig, point, signal.SIGSTOP)
    others = len(rig.fleet.of(sleeper.role)) - 1
    try:
        if not others:
            rig.fleet.start(sleeper.role)
        await rig.verdicts_everywhere()
        await rig.until_working(sleeper.role, 1)
        if sleeper.role == "sink":
            await rig.until_archived()
        void = len(rig.history.void)
    finally:
        sleeper.process.send_signal(signal.SIGCONT)
    if others:
        await until("the woken worker's late write", lambda: len(rig.history.void) > void)
    await rig.until_working(sleeper.role)
    if not others:
        await _dismiss(rig, rig.fleet.of(sleeper.role)[-1])
    return (
        f"{sleeper.output.stem} lost its partitions and rejoined; {len(rig.history.void) - void} void records"
    )


async def join_and_leave(role: str, rig: Rig) -> str:
    veteran = rig.rng.choice(rig.fleet.of(role))
    rig.fleet.start(role)
    await rig.until_working(role)
    await rig.let_pass(100)
    await _dismiss(rig, veteran)
    return f"one joined the group; {veteran.output.stem} left on SIGTERM with status 0"


async def _dismiss(rig: Rig, member: Member) -> None:
    member.process.terminate()
    await until(f"{member.output.stem} to leave", lambda: member.has_ended)
    rig.fleet.kill(member)
    if member.process.returncode:
        raise NeverHappened(f"{member.output.stem} left with status {member.process.returncode}, not 0")
