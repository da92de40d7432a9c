"""The `decide` agent: from `control`, `scored` and `actions` to `decisions`, and only then to `verdicts`."""

from collections.abc import Callable
from contextlib import closing

from wardstream.ledger.log import DecisionLog, LostState
from wardstream.streams.decide.batch import MADE_AGAIN, Delivery
from wardstream.streams.decide.intake import Intake
from wardstream.streams.decide.stage import Decider
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.deliveries import arrival_of
from wardstream.streams.kafka.groups import committed_places
from wardstream.streams.kafka.lanes import Lane
from wardstream.streams.kafka.log import KafkaLog
from wardstream.streams.kafka.replies import Replies
from wardstream.streams.kafka.role import Role
from wardstream.streams.pool.processes import Pool
from wardstream.topics.events import BadInput
from wardstream.topics.names import Topic


def decide_role(
    cluster: Cluster,
    datadir: str,
    new_decider: Callable[[DecisionLog], Decider],
    replies: Replies,
    pool: Pool,
) -> Role:
    role = Role(
        "decide",
        cluster,
        datadir,
        consumes=[Topic.CONTROL, Topic.SCORED, Topic.ACTIONS],
        also_uses=[Topic.DECISIONS, Topic.SNAPSHOTS, Topic.VERDICTS],
    )
    app = role.app

    @app.agent(role.channel, name="decide")
    @role.for_each_partition
    async def decide(stream: Lane) -> None:
        """Decide each batch in order, and reply once its records are durable."""
        decider = new_decider(KafkaLog(cluster, stream.partition))
        stream.chain_status = decider.chain_status
        start = await stream.until_done(_recover, cluster, role, decider, stream.partition)
        intake = Intake[None](lambda batch: stream.until_done(decider.handle, batch, pool), pool, stream.wake)
        with closing(intake):
            async for inputs in stream.batches(start):
                arrivals = [arrival_of(one, stream.partition, replies.partitions) for one in inputs]
                async for answers in intake.answers(arrivals):
                    for arrival, reply in answers:
                        if reply is not None and arrival.item.reply_partition is not None:
                            await replies.send(reply, arrival.item.reply_partition)
                    for notice in await decider.take_notices():
                        await replies.send_to_all(notice)
                stream.first_unfinished = intake.first_waiting
        await decider.sign_at_stop()
        await decider.close()

    return role


async def _recover(cluster: Cluster, role: Role, decider: Decider, partition: int) -> dict[Topic, int]:
    """Where to start: at the last commit, so that what a crash left recorded but unanswered is answered now."""
    state = await decider.settled()
    if state.partitions != cluster.partitions:
        raise LostState(
            f"chain {partition} is one of {state.partitions}, but the log now has {cluster.partitions}, "
            "so agents would lose their marks: take another kafka.topic_prefix, and run `wardstream start-afresh`"
        )
    for topic in role.consumes:
        if state.next_input.get(topic, 0) > (await cluster.reader.bounds(topic, partition))[1]:
            loss = BadInput(
                "input_lost", f"`{topic}` was deleted and made again; what was unread in it is lost"
            )
            await decider.handle([Delivery(loss, {"topic": topic, "offset": MADE_AGAIN})])
    recorded = state.next_input
    places = await committed_places(cluster, role.name, role.consumes, partition)
    # Kafka forgets an idle group's offsets; the log does not.
    return {topic: offset or recorded.get(topic, 0) for topic, offset in places.items()}
