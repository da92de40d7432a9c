"""`decisions` is packed with zstd. What agents read is not, since their Kafka clients may lack the codec."""

import pytest
from aiokafka import codec

from tests.support.deployments import kafka_section
from tests.support.stored import FIXTURES, exported_records
from wardstream.client import KafkaSettings
from wardstream.ledger.log import LogError
from wardstream.streams.kafka import reader, writing
from wardstream.streams.kafka.admin import made_topics
from wardstream.streams.kafka.log import KafkaLog
from wardstream.streams.kafka.replies import Replies
from wardstream.topics.names import Topic


@pytest.fixture
async def cluster(broker):
    async with made_topics(KafkaSettings.model_validate(kafka_section(broker, partitions=1))) as (made, _):
        yield made


async def pages_of(cluster, topic, start, end):
    return [[one.value for one in page] async for page in cluster.reader.read(topic, 0, start, end)]


async def test_a_released_log_goes_on_packed_and_replies_need_no_codec(cluster, monkeypatch):
    values = [record.encode() for record in exported_records(FIXTURES / "format-1")]
    for value in values[:5]:
        await cluster.producer.send_and_wait(cluster.settings.topic(Topic.DECISIONS), value)
    monkeypatch.setattr(writing, "BATCH_BYTES", 4096)
    await KafkaLog(cluster, 0).append(5, values[5:])
    async with Replies.open(cluster.settings) as replies:
        await replies.send({"explanation": "x" * 1000}, 0)
    for start in range(len(values)):
        assert await pages_of(cluster, Topic.DECISIONS, start, len(values)) == [values[start:]]

    monkeypatch.setattr(codec, "cramjam", None)
    assert await pages_of(cluster, Topic.VERDICTS, 0, 1)
    with pytest.raises(LogError, match="zstd"):
        await pages_of(cluster, Topic.DECISIONS, 5, len(values))


async def test_records_that_pack_very_well_are_not_all_unpacked_at_once(cluster, monkeypatch):
    monkeypatch.setattr(reader, "PAGE_BYTES", 1 << 20)
    values = [b"%64000d" % number for number in range(200)]
    await KafkaLog(cluster, 0).append(0, values)
    pages = await pages_of(cluster, Topic.DECISIONS, 0, len(values))
    assert [value for page in pages for value in page] == values
    assert max(sum(map(len, page)) for page in pages) < 2 * reader.PAGE_BYTES
