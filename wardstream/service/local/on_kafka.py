"""What a command can do on Kafka with no gateway, and with no turn at the home: a sink worker may hold its lock."""

from wardstream.client.kafka import KafkaTransport
from wardstream.home import Home
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import checked_log_id
from wardstream.topics.encoding import Json
from wardstream.topics.kafka import KafkaSettings


async def agent_transport(home: Home, kafka: KafkaSettings) -> KafkaTransport:
    # A home that has never had a log has none to lose, and its Kafka user may have only an agent's rights.
    if home.binding.exists() or home.decision_log.exists():
        async with Cluster.open(kafka) as cluster:
            await checked_log_id(cluster, home, None)
    return KafkaTransport(kafka)


async def publish(home: Home, kafka: KafkaSettings, publication: Json) -> Json:
    """As `POST /v1/policy`. The broker's rights take the place of a token."""
    from wardstream.streams.kafka.pipeline import KafkaPipeline  # An agent's start does not pay for these.
    from wardstream.streams.publishing import publish_policy

    async with KafkaPipeline.open(kafka, home) as pipeline:
        done = await publish_policy(pipeline, publication["document"], publication.get("revision"), None)
    return {"policy_revision": done.revision, "notes": done.notes}
