"""Each stage's consumer group, and where it has got to."""

from collections.abc import Sequence

from aiokafka.errors import GroupCoordinatorNotAvailableError

from wardstream.ledger.log import LostState
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.reader import kafka_failures
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic


def group_of(role: str, settings: KafkaSettings) -> str:
    return f"{settings.topic_prefix}wardstream-{role}"


async def has_members(cluster: Cluster, role: str) -> bool:
    with kafka_failures("looking for workers"):
        async with cluster.admin() as admin:
            try:
                answers = await admin.describe_consumer_groups([group_of(role, cluster.settings)])
            except GroupCoordinatorNotAvailableError:
                return False  # As on a cluster that has never had a group.
    return any(group[5] for answer in answers for group in answer.groups)


async def committed_places(
    cluster: Cluster, role: str, topics: Sequence[Topic], partition: int
) -> dict[Topic, int]:
    """The next offset of each topic, or 0 where the group has none."""
    group = group_of(role, cluster.settings)
    offsets = await cluster.committed(group, partition)
    places = {topic: max(offsets.get(cluster.settings.topic(topic), 0), 0) for topic in topics}
    for topic, offset in places.items():
        # A lane would drop every event below it without a word.
        if offset and offset > (await cluster.reader.bounds(topic, partition))[1]:
            raise LostState(
                f"the group {group} is past the end of {topic}[{partition}]: stop its workers, and run "
                f"`kafka-consumer-groups.sh --delete --group {group}`"
            )
    return places
