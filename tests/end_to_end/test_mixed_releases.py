"""A decide worker on Kafka answers what a newer classify worker forwards."""

import json
from dataclasses import replace

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from tests.support.deliveries import message
from wardstream.topics.names import Topic, partition_of_agent
from wardstream.topics.scored import encode_scored


async def test_a_new_field_gets_a_verdict_and_a_new_version_a_refusal(on_kafka, agent_id):
    on_kafka.publish({})
    kafka = on_kafka.kafka
    inbox = TopicPartition(kafka.topic(Topic.VERDICTS), 0)
    async with (
        AIOKafkaProducer(**kafka.connection()) as producer,
        AIOKafkaConsumer(**kafka.connection()) as consumer,
    ):
        consumer.assign([inbox])
        consumer.seek(inbox, (await consumer.end_offsets([inbox]))[inbox])
        for version in (1, 2):
            event = replace(message("score=1", agent_id=agent_id).item, reply_partition=inbox.partition)
            scored = json.loads(encode_scored(event, 2**40 + version)) | {"v": version}
            scored["event"]["reading"]["language"] = "en"
            partition = partition_of_agent(agent_id, kafka.partitions)
            await producer.send_and_wait(
                kafka.topic(Topic.SCORED), json.dumps(scored).encode(), partition=partition
            )
        replies = []
        while len(replies) < 2:
            if (reply := json.loads((await consumer.getone()).value))["agent_id"] == agent_id:
                replies.append(reply)
    assert (replies[0]["decision"], replies[1]["error"]["code"]) == ("block", "internal_error")
