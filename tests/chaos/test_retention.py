"""A log that has lost more of its start than the sink would have trimmed."""

from tests.support.deliveries import action, ask, decider_with_policy, message
from tests.support.deployments import kafka_section
from wardstream.client import KafkaSettings
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.admin import create_topics
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import KafkaLog


async def test_a_repeat_whose_record_is_gone_gets_no_second_verdict_and_stops_nothing(broker):
    settings = KafkaSettings.model_validate(kafka_section(broker, partitions=1))
    await create_topics(settings, {}, None)
    async with Cluster.open(settings) as cluster:
        log, marking = KafkaLog(cluster, 0), message("score=0.99")
        first = await decider_with_policy(log, snapshot_every=3)
        await ask(first, marking)
        await ask(first, action("read"))
        await first.close()
        await log.trim((await log.snapshots())[0].head.at)

        repeat, verdict = await Decider(log, snapshot_every=1000).handle([marking, action()])
    assert repeat is None
    assert (verdict["recommendation"], verdict["record"]["seq"]) == ("block", 5)
