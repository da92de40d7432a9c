"""What an agent with no SDK relies on: a digest that it can compute, and word of how its prompt ended."""

import json
from concurrent.futures import ThreadPoolExecutor

from aiokafka import AIOKafkaConsumer, TopicPartition

from tests.support.deployments import ROOT
from wardstream.topics.names import Topic, partition_of_agent

VECTORS = json.loads((ROOT / "examples/request-digests.json").read_text())


def test_the_vectors_hold_over_http_and_a_repeat_is_known(deployment, agent_id):
    for number, vector in enumerate(VECTORS):
        fields = json.loads(vector["request"]) | {"agent_id": agent_id, "event_id": str(number)}
        kind, *_ = (fields.pop(name, None) for name in ("kind", "v", "sent_at", "reply_partition"))
        first, again = (deployment.http("POST", f"/v1/{kind}", fields).json() for _ in range(2))
        assert first["request_digest"] == vector["request_digest"]
        assert again == first | {"replayed": True}


def test_the_sdk_and_so_the_commands_take_the_form(embedded, agent_id):
    fields = json.loads(VECTORS[2]["request"])
    del fields["kind"]
    with embedded.client(agent_id=agent_id) as client:
        assert client.gate(**fields).request_digest == VECTORS[2]["request_digest"]


async def test_a_waiter_sends_one_event_however_long_it_waits(on_kafka, agent_id):
    on_kafka.publish({"action_gating": {"approval_ttl_seconds": 1.5}})
    kafka = on_kafka.kafka
    actions = TopicPartition(kafka.topic(Topic.ACTIONS), partition_of_agent(agent_id, kafka.partitions))
    async with AIOKafkaConsumer(**kafka.connection()) as consumer:
        consumer.assign([actions])
        consumer.seek(actions, (await consumer.end_offsets([actions]))[actions])
        with (
            on_kafka.direct_client() as direct,
            on_kafka.client() as by_http,
            ThreadPoolExecutor() as threads,
        ):
            held = direct.gate(session_id="s", action_type="exec", agent_id=agent_id).approval_id
            states = threads.map(lambda client: client.approval(held, wait=600), (direct, by_http))
            assert [state.status for state in states] == ["expired", "expired"]
        end, events = (await consumer.end_offsets([actions]))[actions], []
        while await consumer.position(actions) < end:
            events.append(json.loads((await consumer.getone()).value))
    assert len({event["event_id"] for event in events if event.get("approval_id") == held}) == 2
