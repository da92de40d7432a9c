"""`wardstream` with a trap point before and after each write. The product itself has no such hook.

python -m chaos.launcher [--no-fencing] worker ...
"""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from chaos.traps import CLOCK_VARIABLE, reach, take
from wardstream.cli import main
from wardstream.ledger.log import Fenced
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import KafkaLog
from wardstream.streams.signing.notary import Notary
from wardstream.topics import limits

# The log is never trimmed inside the replay window, and no run outlasts the real one.
REPLAY_EVENTS = 2000
_OWN_RECORD = re.compile(rb'[^\n]*?"kind":"(checkpoint|key_change|erasure)"')
_OVERTAKES = re.compile(rb'[^\n]*?"next":')
_WRITE_TO_TOPIC = {"scored": "classify.scored", "verdicts": "decide.reply", "snapshots": "decide.snapshot"}
_TRIM_OF_TOPIC = {"snapshots": "decide.snapshot_trim", "decisions": "sink.log_trim"}


@contextmanager
def _writing(write: str) -> Iterator[None]:
    reach(f"{write}.before")
    yield
    reach(f"{write}.after")


def _trap_blocking(owner: type, method: str, write: str) -> None:
    real = getattr(owner, method)

    def trapped(*arguments, **options):
        with _writing(write):
            return real(*arguments, **options)

    setattr(owner, method, trapped)


def _trap_kafka(*, is_fenced: bool) -> None:
    real_send, real_send_batch = AIOKafkaProducer.send, AIOKafkaProducer.send_batch
    real_commit = AIOKafkaConsumer.commit
    real_append, real_delete = KafkaLog.append, Cluster.delete_before

    async def send(producer, topic, *arguments, **options):
        return await write_to(topic, real_send(producer, topic, *arguments, **options))

    async def send_batch(producer, batch, topic, **options):
        return await write_to(topic, real_send_batch(producer, batch, topic, **options))

    async def write_to(topic, sending):
        if (write := _WRITE_TO_TOPIC.get(topic.rpartition(".")[2])) is None:
            return await sending
        reach(f"{write}.before")
        acknowledged = await sending
        acknowledged.add_done_callback(lambda _: reach(f"{write}.after"))
        return acknowledged

    async def commit(consumer, *arguments):
        with _writing(f"{consumer._group_id.rpartition('-')[2]}.commit"):
            await real_commit(consumer, *arguments)

    async def append(log, at, values):
        if len(values) > 1 and (sent := take("decide.records.midway")):
            with suppress(Fenced):
                await real_append(log, at, values[: len(values) // 2])
            os.kill(os.getpid(), sent)
        own = next(filter(None, map(_OWN_RECORD.match, values)), None)
        others = "overtaking" if any(map(_OVERTAKES.match, values)) else "records"
        with _writing(f"decide.{own[1].decode() if own else others}"):
            try:
                await real_append(log, at, values)
            except Fenced:
                if is_fenced:
                    raise

    async def delete_before(cluster, topic, partition, offset):
        with _writing(_TRIM_OF_TOPIC[topic]):
            await real_delete(cluster, topic, partition, offset)

    AIOKafkaProducer.send, AIOKafkaProducer.send_batch = send, send_batch
    AIOKafkaConsumer.commit = commit
    KafkaLog.append, Cluster.delete_before = append, delete_before


def _shift_clock(seconds: float) -> None:
    real = time.time_ns
    time.time_ns = lambda: real() + int(seconds * 1e9)


if __name__ == "__main__":
    _shift_clock(float(os.environ[CLOCK_VARIABLE]))
    _trap_kafka(is_fenced="--no-fencing" not in sys.argv)
    _trap_blocking(Notary, "keep", "decide.checkpoint_file")
    _trap_blocking(Archive, "insert", "sink.insert")
    _trap_blocking(Archive, "command", "sink.blank")
    limits.REPLAY_EVENTS = REPLAY_EVENTS
    sys.argv = [word for word in sys.argv if word != "--no-fencing"]
    main()
