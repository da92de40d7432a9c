"""A log whose start has been deleted, as by a retention that someone set on it."""

import asyncio
import json

from chaos.client import partition_of
from chaos.observer import http
from chaos.rig import Rig
from chaos.waiting import NeverHappened, until

CHAIN = 0
FLOOD = 20_000
"""More than a worker will queue for one partition."""


async def retention(rig: Rig) -> str:
    """Up to a snapshot, which is further than the sink would trim. Then a repeat asks for a deleted verdict."""
    await rig.load.gate(rig.load.session_on(CHAIN), "read")
    repeated = next(
        one
        for one in reversed(rig.load.recent)
        if partition_of(one.fields["agent_id"], len(rig.partitions)) == CHAIN
    )
    # An erasure is answered only once a snapshot covers it.
    await rig.load.erasure(rig.load.session_on(CHAIN))
    await rig.verdicts_everywhere()
    await rig.until_archived()
    cut = next(
        one.header["at"] for one in reversed(rig.history.chains[CHAIN]) if one.header["kind"] == "erasure"
    )
    await rig.kafka.delete_before("decisions", CHAIN, cut)
    await rig.client.send(repeated)
    rig.kill("decide", "sink")
    return (
        f"chain {CHAIN} starts at offset {(await rig.kafka.bounds('decisions', CHAIN))[0]}, for new workers"
    )


async def lost_history(rig: Rig) -> str:
    """The snapshots go too, so that chain never answers again. The other chains must not suffer."""
    rig.kill("decide")
    _, end = await rig.kafka.bounds("decisions", CHAIN)
    await rig.kafka.delete_before("decisions", CHAIN, end - 1)
    await rig.kafka.delete_before("snapshots", CHAIN, (await rig.kafka.bounds("snapshots", CHAIN))[1])
    worker = rig.fleet.start("decide")
    refused = rig.client.question(
        "actions", "gate", action_type="read", after=[], **rig.load.session_on(CHAIN)
    )
    await asyncio.gather(*(rig.client.send(refused) for _ in range(FLOOD)))
    await until("the worker to say so", lambda: worker.times_said("restore the log"))

    async def fails_its_check() -> bool:
        status, body = await http(worker.port, "/health")
        return status == 503 and any(f"[{CHAIN}]" in fault for fault in json.loads(body)["faults"])

    await until("the worker to fail its health check", fails_its_check)
    others = asyncio.gather(*(rig.load.probe(one) for one in rig.partitions if one != CHAIN))
    await until("verdicts on the other chains", others.done)
    is_answered = any(reply["event_id"] == refused.fields["event_id"] for reply in rig.history.replies)
    if is_answered or (await rig.kafka.bounds("decisions", CHAIN))[1] != end:
        raise NeverHappened("the worker did not refuse: it went on without its history")
    return "the worker named the loss, failed /health and wrote nothing there; the other chains answered"
