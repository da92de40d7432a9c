"""Wrong clocks, and wrong times in a deep backlog."""

import asyncio
import time

from chaos.rig import Rig
from chaos.waiting import NeverHappened, until

DAY = 86_400
CHAIN = 0
BACKLOG = 20_000
"""Ten times the launcher's replay window."""


async def wrong_clock(days: int, rig: Rig) -> str:
    """The policy keeps content for 30 days, so the audit notices if any was erased."""
    async with rig.load.paused():
        rig.kill("decide")
        rig.fleet.start("decide", clock_shift=days * DAY)
        refusal = "event_too_old" if days > 0 else "invalid_request"
        for partition in rig.partitions:
            session = rig.load.session_on(partition)
            await rig.answered(rig.load.gate(session, "read", refusal=refusal))
            ping = await rig.answered(rig.client.ask("control", "ping", agent_id=session["agent_id"]))
            if "clock" not in ping.get("error", {}).get("message", ""):
                raise NeverHappened("a worker that refuses every event passed the health check")
        rig.kill("decide")
    return f"a worker {abs(days)} days off wrote on every chain, and its health check named the clock"


async def deep_backlog(rig: Rig) -> str:
    """In every thousand, one event is from a clock that runs fast and two have absurd times."""
    async with rig.load.paused():
        rig.kill("decide")
        # The load's own events have raised the window's floor, so the backlog can be no older than they are.
        began, questions = time.time(), []
        for number in range(BACKLOG):
            is_odd = number % 1000 < 3
            shift, refusal = [(240, None), (10**9, "invalid_request"), (-(10**9), "event_too_old")][
                number % 3
            ]
            question = rig.client.question(
                "actions",
                "gate",
                refusal=refusal if is_odd else None,
                action_type="read",
                after=[],
                **rig.load.session_on(CHAIN),
            )
            questions.append(question._replace(sent_at=began + number / 1e5 + shift * is_odd))
        rig.history.questions.update((question.key, question) for question in questions)
        for first in range(0, BACKLOG, 500):
            await asyncio.gather(*map(rig.client.send, questions[first : first + 500]))
        length = len(rig.history.chains[CHAIN])
        rig.fleet.start("decide")
        await until("the backlog to be decided", lambda: len(rig.history.chains[CHAIN]) >= length + BACKLOG)
    return f"{BACKLOG:,} events waited on one partition, {BACKLOG * 3 // 1000} of them with odd times"
