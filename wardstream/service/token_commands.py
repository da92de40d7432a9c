"""On Kafka, a command that changes the home's tokens tells the gateways itself, since none may run here."""

import asyncio
from contextlib import suppress

from wardstream.errors import WardstreamError
from wardstream.gateway.token_records import record_token_changes
from wardstream.gateway.token_sharing import TokenSharing
from wardstream.gateway.tokens import Tokens
from wardstream.home import Home
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import checked_log_id
from wardstream.streams.kafka.pipeline import KafkaPipeline
from wardstream.topics.kafka import KafkaSettings

RECORD_SECONDS = 5


async def share_tokens(home: Home, kafka: KafkaSettings) -> None:
    tokens = Tokens(home)
    async with Cluster.open(kafka) as cluster:
        await checked_log_id(cluster, home, None, is_thorough=False)
        await TokenSharing(tokens, cluster).share()
    if tokens.by_digest() and tokens.unrecorded():
        # With no decide worker, the change waits in the home for its record.
        with suppress(WardstreamError, TimeoutError):
            async with KafkaPipeline.open(kafka, home) as pipeline, asyncio.timeout(RECORD_SECONDS):
                await record_token_changes(tokens, pipeline)
