from aiokafka.admin import AIOKafkaAdminClient

from tests.support.deployments import kafka_section
from wardstream.client import KafkaSettings
from wardstream.streams.kafka.admin import create_topics
from wardstream.topics.names import Topic


async def test_creating_topics_waits_for_a_broker_that_has_not_heard_of_them_yet(broker, monkeypatch):
    describe = AIOKafkaAdminClient.describe_topics
    stale_answers = [lambda topics: [{**topic, "partitions": []} for topic in topics], lambda _: []]

    async def lagging(admin, *arguments):
        topics = await describe(admin, *arguments)
        return stale_answers.pop(0)(topics) if stale_answers else topics

    monkeypatch.setattr(AIOKafkaAdminClient, "describe_topics", lagging)
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=2))
    assert (await create_topics(settings, {}, None)).topics == [settings.topic(topic) for topic in Topic]
    assert not stale_answers


def test_creating_topics_again_changes_nothing_and_cannot_change_their_count(fresh_on_kafka):
    assert fresh_on_kafka.succeed("topics", "create") == "The topics are there, with 2 chains.\n"
    assert "2 records in 2 chains" in fresh_on_kafka.succeed("verify")
    fresh_on_kafka.configure({"kafka": fresh_on_kafka.config["kafka"] | {"partitions": 3}})
    assert "fixed for good" in fresh_on_kafka.fail("topics", "create")
    fresh_on_kafka.configure({"kafka": fresh_on_kafka.config["kafka"] | {"topic_prefix": "absent."}})
    assert "run `wardstream topics create`" in fresh_on_kafka.fail("worker", "--role", "decide")
