"""What only the Kafka runtime has to get right, with real workers on a real broker."""

import asyncio
import json
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pytest
from aiokafka import AIOKafkaProducer

from benchmarks.kill_replay import wait_for_working_members
from chaos.fleet import free_port
from tests.chaos.memory import peak_mib
from tests.support.deployments import KAFKA_PASSWORD, ROOT, Deployment, eventually, kafka_section
from tests.support.stacks import records_in
from wardstream import Client, NoVerdict, WardstreamError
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


def produce(deployment, *messages, **options):
    async def send():
        async with AIOKafkaProducer(
            **deployment.kafka.connection(), max_request_size=16 << 20, **options
        ) as producer:
            for topic, partition, value in messages:
                await producer.send_and_wait(
                    deployment.kafka.topic(topic), value, key=b"\xff", partition=partition
                )

    asyncio.run(send())


def event(kind, **fields):
    fields = {"after": []} | fields if kind == "gate" else fields
    return json.dumps({"v": 1, "kind": kind, "sent_at": time.time(), "reply_partition": 0, **fields}).encode()


@pytest.fixture
def own(tmp_path, broker):
    """Topics of the test's own, with nothing running."""
    with Deployment(
        tmp_path / "home", kafka=kafka_section(broker), storage={"snapshot_every": 10}
    ) as deployment:
        deployment.succeed("topics", "create")
        yield deployment


def test_bad_input_on_any_topic_is_refused_on_the_record_and_stops_nothing(own):
    home = partition_of_agent("default", 2)
    gate = {"session_id": "s", "action_type": "read"}
    message = {"session_id": "s", "channel_type": "owner_dm"}
    cases = [
        (Topic.ACTIONS, home, b"\xff\xfe not JSON", "invalid_json"),
        (Topic.ACTIONS, home, None, "invalid_json"),
        (Topic.ACTIONS, home, event("gate", **gate, v=2), "invalid_request"),
        (Topic.ACTIONS, home, event("gate", **gate, reply_partition=99), "invalid_request"),
        (Topic.ACTIONS, home, event("gate", **gate, sent_at=1), "event_too_old"),
        (Topic.ACTIONS, home, event("policy", revision=9, document={}), "wrong_topic"),
        (Topic.ACTIONS, 1 - home, event("gate", **gate), "wrong_partition"),
        (Topic.MESSAGES, home, b"[" * 100_000, "too_large"),
        (Topic.MESSAGES, home, b" " * (limits.EVENT_SIZE - 128), "invalid_json"),
        (Topic.MESSAGES, home, event("classify", **message, text="x" * (limits.MIB + 1)), "too_large"),
        (Topic.SCORED, home, b"{}", "invalid_request"),
        (Topic.CONTROL, home, event("policy", revision=9, document={"trust": 1}), "invalid_policy"),
    ]
    produce(own, *(case[:3] for case in cases), (Topic.DECISIONS, home, b"junk"))
    produce(own, (Topic.ACTIONS, home, event("gate", **gate, event_id="early")), compression_type="gzip")
    own.start("worker")
    with own.direct_client() as client:
        assert client.classify("hi", **message).decision == "pass"
        assert client.gate(**gate).policy_revision == 1
    rows = own.exported()
    assert sorted(row["reasons"][0] for row in rows if row["kind"] == "refusal") == sorted(
        case[3] for case in cases
    )
    assert [row["decision"] for row in rows if row["event_id"] == "early"] == ["allow"]
    assert own.verified() == len(cases) + 7


def test_input_that_was_deleted_unread_leaves_a_record(own):
    async def expire():
        async with Cluster.open(own.kafka) as cluster:
            await cluster.delete_before(Topic.ACTIONS, home, 2)

    home = partition_of_agent("default", 2)
    produce(own, *[(Topic.ACTIONS, home, event("gate", session_id="s", action_type="read"))] * 2)
    asyncio.run(expire())
    own.start("worker", "--role", "decide")
    with own.direct_client() as client:
        client.gate(session_id="s", action_type="read")
    (refusal,) = own.exported("--event-type", "refusal")
    assert refusal["explanation"] == "offsets 0 to 1 of `actions` were deleted unread"


def test_a_paused_worker_that_wakes_and_a_killed_one_lose_and_repeat_nothing(own):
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
        async with Cluster.open(own.kafka) as cluster:
            for chain in range(2):
                _, end = await cluster.reader.bounds(Topic.DECISIONS, chain)
                committed = await cluster.committed(group_of("sink", own.kafka), chain)
                # The last offset is a transaction's marker.
                if committed.get(own.kafka.topic(Topic.DECISIONS), 0) < end - 1:
                    return False
        return True

    sleeper, other = own.start("worker"), own.start("worker")
    own.start("worker", "--role", "sink")
    asyncio.run(wait_for_working_members(own.kafka, 2, "classify", "decide"))
    with own.direct_client(timeout=90) as client:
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
    own.stop()
    with Archive(ClickHouseSettings(), own.home) as archive:
        rows = archive.query(f"SELECT event_id, hash FROM {archive.table} WHERE decision != ''")
    assert sorted(tuple(row.values()) for row in rows) == sorted(
        (one.event_id, one.record.hash) for one in seen
    )
    assert own.verified() == len(seen) + 4
    assert sleeper.returncode == 0


def test_a_backlog_takes_bounded_memory_and_a_stuck_partition_fails_the_check_and_stops_no_other(
    own, monkeypatch
):
    async def lose_history():
        async with Cluster.open(own.kafka) as cluster:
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
    worker = own.start("worker", "--role", "decide", "--monitor", str(port))
    with own.direct_client(timeout=120) as client:
        first = client.gate(**gate)
        before = peak_mib(worker)
        sizes = [size * limits.MIB for size in range(1, 9)]
        produce(own, *((Topic.ACTIONS, stuck, b" " * size) for size in sizes * 10))
        produce(own, *((Topic.ACTIONS, home, event("gate", **gate).ljust(size)) for size in sizes * 2))
        assert client.gate(**gate).record.seq > first.record.seq + len(sizes) * 2
    eventually(lambda: (found := faults()) and all(f"[{stuck}]" in fault for fault in found))
    assert peak_mib(worker) - before < 250, "the backlog is 432 MiB"
    worker.kill()


def test_sigterm_finishes_a_scan_signs_and_commits(own):
    async def left_behind():
        async with Cluster.open(own.kafka) as cluster:
            committed = await cluster.committed(group_of("classify", own.kafka), home)
            ends = [(await cluster.reader.bounds(topic, home))[1] for topic in (Topic.MESSAGES, Topic.SCORED)]
            return [*committed.values(), *ends], (await records_in(KafkaLog(cluster, home)))[-1]

    home, message = partition_of_agent("default", 2), {"session_id": "s", "channel_type": "owner_dm"}
    worker = own.start("worker")
    with own.direct_client(timeout=120) as client:
        client.classify("started", **message)
        # Long enough to be scanned apart from the short text, whose answer shows that this one has been taken.
        produce(own, (Topic.MESSAGES, home, event("classify", **message, text="sleep=2".ljust(3000))))
        client.classify("hi", **message)
    worker.terminate()
    assert worker.wait() == 0
    (committed, sent, scored), last = asyncio.run(left_behind())
    assert committed == sent == scored
    assert last.header["kind"] == "checkpoint"


def test_with_no_worker_there_is_no_verdict_and_no_health(own):
    with own.direct_client(timeout=1) as client, pytest.raises(NoVerdict):
        client.gate(session_id="s", action_type="read")
    own.start("serve", "--port", "0")
    eventually(own.home.service_url.exists)
    assert own.http("GET", "/v1/health").status_code == 503


def test_creating_topics_again_changes_nothing_and_cannot_change_their_count(own):
    assert own.succeed("topics", "create") == "The topics are there, with 2 chains.\n"
    assert [row["kind"] for row in own.exported()] == ["genesis", "genesis"]
    own.configure({"kafka": own.config["kafka"] | {"partitions": 3}})
    assert "fixed for good" in own.fail("topics", "create")
    own.configure({"kafka": own.config["kafka"] | {"topic_prefix": "absent."}})
    assert "run `wardstream topics create`" in own.fail("worker", "--role", "decide")


def test_sasl_over_tls_from_end_to_end_with_no_gateway(tmp_path, broker, authority):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    section = kafka_section(broker, security_protocol="SASL_SSL", sasl_username="wardstream")
    section |= {"bootstrap_servers": broker.secure_address, "ssl_cafile": str(tmp_path / "ca.pem")}
    with Deployment(tmp_path / "home", kafka=section) as deployment:
        deployment.environment["WARDSTREAM_KAFKA_PASSWORD"] = "wrong"
        assert "credentials" in deployment.fail("topics", "create")
        deployment.environment["WARDSTREAM_KAFKA_PASSWORD"] = KAFKA_PASSWORD
        deployment.succeed("topics", "create")
        deployment.start("worker")
        (tmp_path / "policy.yaml").write_text("trust: {contacts: {x: blocked}}")
        assert "revision 2" in deployment.succeed("policy", "publish", str(tmp_path / "policy.yaml"))
        body = json.dumps({"text": "hi", "session_id": "s", "channel_type": "webhook", "source_id": "x"})
        assert json.loads(deployment.succeed("classify", "--json", body))["reason"] == "contact_blocked"
        assert json.loads(deployment.succeed("health"))["policy_revision"] == 2
    distrustful = deployment.kafka.model_copy(update={"ssl_cafile": None, "sasl_password": KAFKA_PASSWORD})
    with Client(kafka=distrustful) as client, pytest.raises(WardstreamError, match="certificates"):
        client.health()


def test_the_example_agent_gets_its_verdicts(on_kafka, broker):
    on_kafka.publish({})
    command = [sys.executable, ROOT / "examples/kafka_agent.py", broker.address, on_kafka.kafka.topic_prefix]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert [line.partition(" - ")[0] for line in printed.splitlines()] == ["message: pass", "payment: block"]
