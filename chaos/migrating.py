"""`wardstream migrate`, killed after the first of its writes at which it has not been killed before.

python -m chaos.migrating FILE_OF_WRITES migrate ...
"""

import inspect
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from wardstream.cli import main
from wardstream.ledger.records import Record
from wardstream.service.migration import source, steps
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.kafka import admin
from wardstream.streams.kafka.cluster import Cluster
from wardstream.streams.kafka.log import KafkaLog
from wardstream.streams.signing.notary import Notary


def _name_of(record: Record) -> str:
    return f"{record.header['kind']} of {record.head.log_id[:6]}/{record.head.chain}"


def watch_writes(written: Callable[[str], None], patch: Callable = setattr) -> None:
    """`written` gets each write's name once it has landed. A batch for Kafka is written a record at a time."""

    def after(owner: object, method: str, name_of: Callable[..., str]) -> None:
        real = getattr(owner, method)

        def blocking(*arguments, **options):
            result = real(*arguments, **options)
            written(name_of(*arguments))
            return result

        async def awaited(*arguments):
            await real(*arguments)
            written(name_of(*arguments))

        patch(owner, method, awaited if inspect.iscoroutinefunction(real) else blocking)

    for log in (SqliteLog, KafkaLog):
        after(log, "append", lambda _, __, values: f"append {_name_of(Record.decode(values[-1]))}")
    append = KafkaLog.append

    async def one_by_one(log: KafkaLog, at: int, values: list[bytes]) -> None:
        for offset, value in enumerate(values, at):
            await append(log, offset, [value])

    patch(KafkaLog, "append", one_by_one)
    after(KafkaLog, "save_snapshot", lambda log, *_: f"snapshot of {log.chain}")
    after(Cluster, "delete_before", lambda _, topic, chain, __: f"trim {topic}[{chain}]")
    after(Archive, "insert", lambda to, rows: f"insert {_name_of(rows[-1])}, embedded: {to._is_embedded}")
    after(Notary, "keep", lambda *_: "keep a checkpoint")
    after(
        admin, "_create", lambda _, name, *__: f"create {'decisions' if 'decisions' in name else 'a topic'}"
    )
    after(source, "sync_path", lambda home: f"remove, leaving {sorted(one.name for one in home.iterdir())}")
    after(steps, "bind", lambda *_: "bind")


def _die_once(file: Path, write: str) -> None:
    if write not in file.read_text().splitlines():
        with file.open("a") as writes:
            print(write, file=writes)
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    killed_at = Path(sys.argv.pop(1))
    watch_writes(lambda write: _die_once(killed_at, write))
    main()
