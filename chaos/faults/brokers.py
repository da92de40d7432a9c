"""Brokers that die, and their disk."""

import asyncio

from chaos.rig import Rig
from chaos.waiting import until

TOPICS = ("messages", "actions", "control", "scored", "decisions", "snapshots", "verdicts")


async def restart(rig: Rig) -> str:
    for node in rig.nodes:
        node.kill()
    await _bring_back(rig)
    return f"all {len(rig.nodes)} were killed at once and started again"


async def leader_loss(rig: Rig) -> str:
    async def leaders() -> list[int]:
        return [partition["leader"] for partition in await rig.kafka.partitions("decisions")]

    before = await until("the leaders' names", leaders)
    lost = rig.rng.choice(before)
    rig.nodes[lost - 1].kill()
    await rig.verdicts_everywhere()
    await rig.let_pass(200)
    after = await until("new leaders", leaders)
    await _bring_back(rig)
    return f"broker {lost} was killed and verdicts went on; leaders {before} became {after}"


async def full_disk(rig: Rig) -> str:
    with rig.kafka_disk.full(node.process.pid for node in rig.nodes) as means:
        await until("a broker to fail", lambda: any(node.process.poll() is not None for node in rig.nodes))
        await asyncio.sleep(3)
        failed = sum(node.process.poll() is not None for node in rig.nodes)
    await _bring_back(rig)
    return f"{means} stopped {failed} of {len(rig.nodes)} brokers"


async def _bring_back(rig: Rig) -> None:
    async def are_in_sync() -> bool:
        for node in rig.nodes:
            if node.process.poll() is not None:
                node.start()
        await asyncio.sleep(1)
        partitions = await rig.kafka.partitions(*TOPICS)
        return bool(partitions) and all(len(one["isr"]) == len(rig.nodes) for one in partitions)

    await until("every replica to be in sync", are_in_sync)
    await rig.verdicts_everywhere()
