"""Verdicts go on while a large state is rid of what was erased, and then no file has it."""

import asyncio
import random
import sqlite3
from contextlib import closing

import pytest

from tests.support.snapshots import text_of
from tests.support.stacks import Stack, records_in
from wardstream.ledger.erasures import Erasure
from wardstream.ledger.log import Snapshot
from wardstream.ledger.records import Head, seal
from wardstream.streams import queues
from wardstream.streams.decide import snapshot_schedule, snapshots
from wardstream.streams.embedded import log as sqlite_log
from wardstream.streams.spool import Spool

pytestmark = pytest.mark.parametrize("settings", [None], ids=["sqlite"])
ANN = {"channel_type": "trusted_group", "source_id": "zq7ann@example.com"}


async def test_verdicts_do_not_wait_for_the_snapshot_but_the_erasure_does(
    log, archive, tmp_path, spools, monkeypatch
):
    has_begun, may_end, paced = asyncio.Event(), asyncio.Event(), snapshots._paced

    async def held_up(*arguments):
        has_begun.set()
        await may_end.wait()
        await paced(*arguments)

    def files_with_ann():
        return [path for path in spools.iterdir() if b"zq7ann" in text_of(path.read_bytes())]

    monkeypatch.setattr(queues, "TICK_SECONDS", 0.02)
    async with Stack.open(log, archive, tmp_path / "home") as stack:
        await stack.classify("score=0.99", **ANN)
        await stack.classify(session_id="other")
        await stack.erase_session("other")
        assert files_with_ann()
        monkeypatch.setattr(snapshot_schedule, "SMALL_RECORDS", 0)
        monkeypatch.setattr(snapshots, "_paced", held_up)

        erasing = asyncio.create_task(stack.erase(ANN["source_id"]))
        await has_begun.wait()
        assert (await stack.gate("read"))["elevated_scrutiny"]
        assert "zq7ann" not in repr([*(await stack.pipeline.partition(0)).tables.frozen_rows()])
        assert not erasing.done()
        may_end.set()
        assert (await erasing)["records"] == 1
        assert not files_with_ann()
        assert not any(b"zq7ann" in path.read_bytes() for path in tmp_path.glob("log.sqlite*"))
        assert (await stack.gate("read"))["elevated_scrutiny"]


async def test_no_copy_stays_in_the_logs_pages_and_writes_go_on_meanwhile(log, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_log, "ROWS_A_MOVE", 50)
    chance, head = random.Random(0), (await records_in(log))[-1].head

    async def write(subjects) -> Head:
        nonlocal head
        values, at = [], head.at + 1
        for subject in subjects:
            content = {"text": f"said by {subject} " * chance.randrange(1, 60)}
            fields = {"kind": "classify", "subject": subject}
            record = seal(head, at=head.at + 1, time_us=1, fields=fields, content=content, salt=bytes(32))
            head, values = record.head, [*values, record.encode()]
        await log.append(at, values)
        return head

    await write(chance.choices(["ann", "bob", "eve"], k=1500) + ["bob"] * 2)
    await log.save_snapshot(Snapshot(head, 0, Spool([b"state"])), None)
    with closing(sqlite3.connect(tmp_path / "log.sqlite")) as database:  # As a crash midway leaves it.
        database.executescript("CREATE TABLE spare_log AS SELECT * FROM log WHERE offset < 120")
    for seq, name in ((head.seq - 1, "eve"), (head.seq, "ann")):
        erasure = Erasure.in_header({"seq": seq, "erases": {"subjects": [name]}})
        blanking, writes = asyncio.create_task(log.blank(erasure)), 0
        while not blanking.done():
            await write(["bob"])
            writes += 1
        assert (blanking.result(), writes > 20) == (True, True)
    records = await records_in(log)
    assert records[-1].head == head
    for name in ("ann", "bob", "eve"):
        said = f"said by {name} ".encode()
        is_in_a_file = any(said in path.read_bytes() for path in tmp_path.glob("log.sqlite*"))
        assert is_in_a_file == (name == "bob")
