"""Snapshots, keys and topics that are not as they were left."""

from chaos.fleet import CommandFailed
from chaos.rig import Rig
from chaos.waiting import NeverHappened, until
from wardstream.ledger.records import Head
from wardstream.streams.decide.snapshots import restore_snapshot, take_snapshot
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import KafkaLog
from wardstream.topics.kafka import KafkaSettings
from wardstream.topics.names import Topic

CHAIN = 0


async def forged_snapshot(rig: Rig) -> str:
    """It has no marks, and claims to be the newest. The load goes on to try the old marked sessions."""
    await rig.load.erasure(rig.load.session_on(CHAIN))  # So that there is a snapshot.
    rig.kill("decide")
    settings = KafkaSettings(bootstrap_servers=rig.kafka.servers, topic_prefix=rig.kafka.prefix)
    async with Cluster.open(settings) as cluster:
        log, last = KafkaLog(cluster, CHAIN), rig.history.chains[CHAIN][-1]
        genuine = (await log.snapshots())[0]
        state = await restore_snapshot(genuine)
        marks = sum(one.marked_by is not None for one in state.tables.sessions.values())
        state.tables.sessions.rewrite(lambda *_: None)
        head = Head(*(last.header.get(name, last.hash) for name in Head._fields))
        forged = await take_snapshot(state)
        await log.save_snapshot(forged._replace(head=head._replace(seq=head.seq + 1)), 0)
    worker = rig.fleet.start("decide")
    await until("the worker to reject it", lambda: worker.times_said("recovered from further back"))
    return f"one with {marks} marks taken out was rejected, and the one before it used"


async def lost_key(rig: Rig) -> str:
    key = rig.fleet.home / "keys" / "signing.json"
    kept = key.rename(key.with_suffix(".kept"))
    try:
        await _refused(rig, "decide", "signing.json is missing")
        if key.exists():
            raise NeverHappened("a new key was made")
    finally:
        kept.rename(key)
    return "a new worker would not start without it"


async def input_made_again(rig: Rig) -> str:
    await rig.kafka.make_again(Topic.ACTIONS)
    await _until_stopped(rig, "decide")
    await _heal_with_marks(rig)
    if not any("made again" in record.content for record in rig.history.chains[CHAIN][-200:]):
        raise NeverHappened("no record says that the topic was made again")
    return "the decide workers stopped; their next start recorded it, and kept the marks"


async def topic_made_by_hand(rig: Rig) -> str:
    await rig.kafka.delete(Topic.SCORED)
    await rig.kafka.create(Topic.SCORED, len(rig.partitions), {"max.message.bytes": "1048588"})
    await _until_stopped(rig, "classify", "decide")
    await _refused(rig, "classify", "max.message.bytes is 1048588")
    await _make_anew(rig, Topic.SCORED)
    return "the workers stopped and named the size limit; `topics create` mended it, and the marks were kept"


async def topics_grown(rig: Rig) -> str:
    inputs = (Topic.MESSAGES, Topic.ACTIONS, Topic.SCORED, Topic.CONTROL)
    await rig.kafka.grow(2 * len(rig.partitions), *inputs, Topic.DECISIONS, Topic.SNAPSHOTS)
    await _until_stopped(rig, "classify", "decide")
    await _refused(rig, "decide", "fixed for good")
    await _make_anew(rig, *inputs)
    return "the workers stopped and named the count; with the inputs made again, the marks were kept"


async def lost_log(rig: Rig) -> str:
    await rig.until_archived()
    await rig.stop_tasks()
    rig.kill("classify", "decide", "sink")
    await rig.kafka.delete(*Topic)
    try:
        await rig.fleet.command("topics", "create")
    except CommandFailed as error:
        if "start-afresh" not in str(error):
            raise
    else:
        raise NeverHappened("`topics create` opened a blank log")
    await rig.fleet.command("start-afresh", "--reason", "every topic was deleted")
    rig.fleet.start("sink")
    return f"`topics create` refused; after `start-afresh`: {(await rig.fleet.command('verify')).splitlines()[0]}"


async def _refused(rig: Rig, role: str, cause: str) -> None:
    worker = rig.fleet.start(role)
    rig.fleet.members.remove(worker)  # Or it would be restarted.
    try:
        await until("the worker to refuse to start", lambda: worker.has_ended)
    finally:
        worker.process.kill()
    if worker.process.returncode != 1 or not worker.times_said(cause):
        raise NeverHappened(f"the worker did not say {cause!r}")


async def _until_stopped(rig: Rig, *roles: str) -> None:
    members = [member for role in roles for member in rig.fleet.of(role)]
    await until("the workers to stop", lambda: all(member.process.poll() == 1 for member in members))
    rig.kill(*roles)


async def _make_anew(rig: Rig, *topics: Topic) -> None:
    await rig.kafka.delete(*topics)
    await rig.fleet.command("topics", "create")
    await _heal_with_marks(rig)


async def _heal_with_marks(rig: Rig) -> None:
    await rig.heal()
    for session in rig.rng.sample(rig.load.marked, min(len(rig.load.marked), 50)):
        if (await rig.answered(rig.load.gate(session, "send_email")))["recommendation"] != "block":
            raise NeverHappened(f"{session} has lost its mark")
