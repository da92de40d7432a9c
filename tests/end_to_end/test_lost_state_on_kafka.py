"""Topics that are not as the log needs them stop the workers, with real processes on a real broker."""

import asyncio
import json

import pytest

from chaos.observer import KafkaObserver
from tests.support.deployments import Deployment, eventually, kafka_section
from wardstream.streams.kafka.admin import delete_topics
from wardstream.topics.names import Topic

MARKED = {"session_id": "s", "channel_type": "owner_dm"}
AGENTS = [f"agent-{number}" for number in range(6)]
INPUTS = (Topic.MESSAGES, Topic.ACTIONS, Topic.SCORED, Topic.CONTROL)
PAYMENT = ("gate", "--json", json.dumps({"action_type": "payment", **MARKED}))


@pytest.fixture
def own(tmp_path, broker):
    with Deployment(tmp_path / "home", kafka=kafka_section(broker)) as deployment:
        deployment.observer = KafkaObserver([broker.address], deployment.kafka.topic_prefix)
        yield deployment


def with_marks(own):
    own.succeed("topics", "create")
    worker = own.start("worker")
    with own.direct_client(timeout=90) as client:
        for agent in AGENTS:
            client.classify("score=1", agent_id=agent, **MARKED)
        assert payments(own) == {"block"}
    return worker


def payments(own):
    with own.direct_client(timeout=90) as client:
        return {
            client.gate(action_type="payment", agent_id=agent, **MARKED).recommendation for agent in AGENTS
        }


def test_a_home_that_has_run_embedded_moves_to_kafka_only_on_the_record(own, tmp_path):
    own.configure({"classifier": own.config["classifier"], "rules": [{"id": "r", "outcome": "block"}]})
    own.run("classify", "--json", json.dumps({"text": "score=1", **MARKED}))
    own.configure(own.config)
    assert "has run embedded" in own.fail("topics", "create")
    with Deployment(tmp_path / "elsewhere", kafka=own.config["kafka"]) as elsewhere:
        elsewhere.succeed("topics", "create")
    for command in (["worker", "--role", "decide"], ["serve", "--port", "0"], PAYMENT):
        assert "has run embedded" in own.fail(*command)

    asyncio.run(delete_topics(own.kafka))
    own.succeed("start-afresh", "--reason", "moving to Kafka")
    own.start("worker")
    with own.direct_client(timeout=90) as client:
        assert client.gate(session_id="new", action_type="read").findings[0].rule_id == "r"
    assert "in 3 chains" in own.succeed("verify")
    assert [row["decision"] for row in own.exported("--event-type", "classify")] == ["block"]
    own.configure({})
    assert "are on Kafka" in own.fail(*PAYMENT)


def test_grown_topics_stop_everything_until_the_inputs_are_made_again_and_no_mark_is_lost(own):
    worker = with_marks(own)
    own.serve()
    asyncio.run(own.observer.grow(4, *set(Topic) - {Topic.VERDICTS, Topic.TOKENS}))
    eventually(lambda: "has 4 partitions" in own.http("GET", "/v1/health").text)
    assert worker.wait(60) == 1
    own.stop()
    own.configure(own.config | {"kafka": own.config["kafka"] | {"partitions": 4}})
    for command in (["topics", "create"], ["worker", "--role", "decide"], ["serve", "--port", "0"]):
        assert "fixed for good" in own.fail(*command)

    own.configure(own.config)
    asyncio.run(own.observer.delete(*INPUTS))
    own.succeed("topics", "create")
    own.start("worker")
    own.serve()
    assert payments(own) == {"block"}
    assert any("made again" in row["explanation"] for row in own.records(event_type="refusal"))
    assert own.http("GET", "/v1/health").json()["policy_revision"] == 1
    assert "in 2 chains" in own.succeed("verify")


def test_an_input_that_is_made_again_under_a_worker_stops_it_and_its_next_start_goes_on(own):
    worker = with_marks(own)
    asyncio.run(own.observer.make_again(Topic.ACTIONS))
    assert worker.wait(60) == 1
    assert "actions'" in own.output.read_text().splitlines()[-1]
    own.start("worker")
    assert payments(own) == {"block"}


def test_topics_that_are_all_made_again_give_no_blank_log(own):
    with_marks(own)
    own.stop()
    asyncio.run(delete_topics(own.kafka))
    assert "missing or empty" in own.fail("topics", "create")


@pytest.mark.parametrize(
    ("topic", "setting"),
    [
        (Topic.SCORED, {"max.message.bytes": "1048588"}),
        (Topic.DECISIONS, {"retention.ms": "604800000"}),
        (Topic.SNAPSHOTS, {"cleanup.policy": "compact"}),
    ],
)
def test_a_topic_that_was_made_by_hand_is_checked(own, topic, setting):
    asyncio.run(own.observer.create(topic, 2, setting))
    ((name, value),) = setting.items()
    assert f"{name} is {value} and must be" in own.fail("topics", "create")
