"""The `sink` agent: from `decisions` to ClickHouse."""

from wardstream.ledger.log import Entry
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.lanes import Lane
from wardstream.streams.kafka.log import KafkaLog
from wardstream.streams.kafka.role import Role
from wardstream.streams.sink import Sink
from wardstream.topics.names import Topic

LINGER_SECONDS = 1.0
"""ClickHouse wants few, large inserts."""
REST_SECONDS = 0.2


def sink_role(cluster: Cluster, datadir: str, archive: Archive, trim_every: int) -> Role:
    role = Role(
        "sink",
        cluster,
        datadir,
        consumes=[Topic.DECISIONS],
        also_uses=[Topic.SNAPSHOTS],
        rest_seconds=REST_SECONDS,
    )
    app = role.app

    @app.agent(role.channel, name="sink")
    @role.for_each_partition
    async def sink(stream: Lane) -> None:
        """Archive a chain's valid records. It goes on from the archive's last row, whatever was committed."""
        archiver = Sink(KafkaLog(cluster, stream.partition), archive, trim_every=trim_every)
        await stream.until_done(archiver.catch_up)
        await stream.until_done(archiver.copy_state_again)
        start = {Topic.DECISIONS: await stream.until_done(archiver.resume)}
        async for inputs in stream.batches(start, linger_seconds=LINGER_SECONDS):
            if entries := [Entry(one.offset, one.value) for one in inputs if not one.lost]:
                await stream.until_done(archiver.deliver, entries)

    return role
