"""Worker processes that are paused, killed, flooded and stopped."""

import asyncio
import signal
import sys
from contextlib import suppress

import httpx

from benchmarks.kill_replay import wait_for_working_members
from chaos.fleet import free_port
from tests.chaos.memory import peak_mib
from tests.support.deployments import eventually
from tests.support.raw_events import event, produce
from tests.support.stacks import records_in
from wardstream.service import sandbox
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.groups import group_of
from wardstream.streams.kafka.log import KafkaLog
from wardstream.topics import limits
from wardstream.topics.names import Topic, partition_of_agent

IMPATIENT = """
from wardstream.cli import main
from wardstream.streams.kafka import monitor

monitor.STALLED_SECONDS, monitor.LOOK_EVERY_SECONDS = 3, 0.2
main()
"""


def test_a_paused_worker_that_wakes_and_a_killed_one_lose_and_repeat_nothing(fresh_on_kafka):
    agents = {partition_of_agent(name, 2): name for name in "abcdefgh"}.values()
    seen = []

    def talk(client, text):
        for agent in agents:
            for _ in range(6):
                seen.append(
                    client.classify(
                        text, session_id=text, channel_type="webhook", source_id="x", agent_id=agent
                    )
                )

    async def sink_is_level():
        async with Cluster.open(fresh_on_kafka.kafka) as cluster:
            for chain in range(2):
                _, end = await cluster.reader.bounds(Topic.DECISIONS, chain)
                committed = await cluster.committed(group_of("sink", fresh_on_kafka.kafka), chain)
                # The last offset is a transaction's marker.
                if committed.get(fresh_on_kafka.kafka.topic(Topic.DECISIONS), 0) < end - 1:
                    return False
        return True

    sleeper, other = fresh_on_kafka.start("worker"), fresh_on_kafka.start("worker")
    fresh_on_kafka.start("worker", "--role", "sink")
    asyncio.run(wait_for_working_members(fresh_on_kafka.kafka, 2, "classify", "decide"))
    with fresh_on_kafka.direct_client(timeout=90) as client:
        talk(client, "before")
        sleeper.send_signal(signal.SIGSTOP)
        talk(client, "score=0.99")
        sleeper.send_signal(signal.SIGCONT)
        talk(client, "awake")
        other.kill()
        talk(client, "after")
        seen += [
            client.gate(session_id="score=0.99", action_type="send_email", agent_id=agent) for agent in agents
        ]
    assert [verdict.elevated_scrutiny for verdict in seen[-2:]] == [True, True]
    # The sink agent's rows are read below with no other sink having run.
    eventually(lambda: asyncio.run(sink_is_level()))
    fresh_on_kafka.stop()
    with Archive(ClickHouseSettings(), fresh_on_kafka.home) as archive:
        rows = archive.query(f"SELECT event_id, hash FROM {archive.table} WHERE decision != ''")
    assert sorted(tuple(row.values()) for row in rows) == sorted(
        (one.event_id, one.record.hash) for one in seen
    )
    assert fresh_on_kafka.verified() == len(seen) + 4
    assert sleeper.returncode == 0


def test_a_backlog_takes_bounded_memory_and_a_stuck_partition_fails_the_check_and_stops_no_other(
    fresh_on_kafka, monkeypatch
):
    async def lose_history():
        async with Cluster.open(fresh_on_kafka.kafka) as cluster:
            await cluster.delete_before(Topic.DECISIONS, stuck, 1)

    def faults():
        with suppress(httpx.TransportError):
            answer = httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False, timeout=60)
            assert answer.status_code == (503 if answer.json()["faults"] else 200)
            return answer.json()["faults"]
        return []

    home, port = partition_of_agent("default", 2), free_port()
    stuck, gate = 1 - home, {"session_id": "s", "action_type": "read"}
    asyncio.run(lose_history())
    monkeypatch.setattr(sandbox, "_COMMAND", (sys.executable, "-c", IMPATIENT))
    worker = fresh_on_kafka.start("worker", "--role", "decide", "--monitor", str(port))
    with fresh_on_kafka.direct_client(timeout=120) as client:
        first = client.gate(**gate)
        before = peak_mib(worker)
        sizes = [size * limits.MIB - 128 for size in range(1, 9)]  # Kafka counts its own framing too.
        produce(fresh_on_kafka, *((Topic.ACTIONS, stuck, b" " * size) for size in sizes * 10))
        produce(
            fresh_on_kafka, *((Topic.ACTIONS, home, event("gate", **gate).ljust(size)) for size in sizes * 2)
        )
        assert client.gate(**gate).record.seq > first.record.seq + len(sizes) * 2
    eventually(lambda: (found := faults()) and all(f"[{stuck}]" in fault for fault in found))
    assert peak_mib(worker) - before < 250, "the backlog is 432 MiB"
    worker.kill()


def test_sigterm_finishes_a_scan_signs_and_commits(fresh_on_kafka):
    async def left_behind():
        async with Cluster.open(fresh_on_kafka.kafka) as cluster:
            committed = await cluster.committed(group_of("classify", fresh_on_kafka.kafka), home)
            ends = [(await cluster.reader.bounds(topic, home))[1] for topic in (Topic.MESSAGES, Topic.SCORED)]
            return [*committed.values(), *ends], (await records_in(KafkaLog(cluster, home)))[-1]

    home, message = partition_of_agent("default", 2), {"session_id": "s", "channel_type": "owner_dm"}
    worker = fresh_on_kafka.start("worker")
    with fresh_on_kafka.direct_client(timeout=120) as client:
        client.classify("started", **message)
        # Long enough to be scanned apart from the short text, whose answer shows that this one has been taken.
        produce(
            fresh_on_kafka, (Topic.MESSAGES, home, event("classify", **message, text="sleep=2".ljust(3000)))
        )
        client.classify("hi", **message)
    worker.terminate()
    assert worker.wait() == 0
    (committed, sent, scored), last = asyncio.run(left_behind())
    assert committed == sent == scored
    assert last.header["kind"] == "checkpoint"
