import json

import pytest

from tests.support.listings import list_rows, pending_approvals
from tests.support.snapshots import bytes_of, text_of
from tests.support.stacks import UNSEEN, Stack, lines_of, records_in
from wardstream.errors import Refusal
from wardstream.ledger.offline import ExportCheck
from wardstream.ledger.receipts import check_receipt, parse_receipts
from wardstream.ledger.records import Record
from wardstream.policy.document import parse_policy
from wardstream.sinks.clickhouse import erasing
from wardstream.sinks.clickhouse.archive import ArchiveError
from wardstream.sinks.clickhouse.rows import COLUMNS, row_of
from wardstream.streams import sink
from wardstream.streams.decide.recovery import recover
from wardstream.streams.decide.replies import reply_from
from wardstream.topics.names import Topic
from wardstream.trail.reader import Trail

on_sqlite = pytest.mark.parametrize("settings", [None], ids=["sqlite"])
DAY = 86_400
LEAVER = {"channel_type": "trusted_group", "source_id": "Quux <Zq7leaver@example.com>"}
STAYER = {"channel_type": "trusted_group", "source_id": "stayer@example.com", "session_id": "other"}
TRACES = (b"zq7leaver", b"xylophone")
POLICY = {"trust": {"auto_promote_after": 1}, "action_gating": {"allowlist_learning": True}}


@pytest.fixture
async def stack(log, archive, tmp_path, clock):
    async with Stack.open(log, archive, tmp_path, audit={"retention_days": 30}, **POLICY) as opened:
        await opened.classify("my xylophone", event_id="first", **LEAVER)
        await opened.classify("my trombone", event_id="kept", **STAYER)
        held = await opened.gate(action_description="xylophone", **LEAVER)
        await opened.ask(
            Topic.CONTROL, "confirm", decision="aa", session_id="s", approval_id=held["approval_id"]
        )
        opened.pending = (await opened.gate("payment", **LEAVER))["approval_id"]
        await opened.classify("xylophone score=0.99", **LEAVER)
        await opened.tick()
        yield opened


def holders_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.name for path in files if any(trace in path.read_bytes().lower() for trace in TRACES)}


async def holders_elsewhere(log, archive):
    """What is compressed on disk."""
    state = list((await recover(log)).partition.tables.frozen_rows())
    stores = {
        "archive": json.dumps(archive.query(f"SELECT * FROM {archive.table}")).encode(),
        "snapshot": b"".join(text_of(bytes_of(snapshot)) for snapshot in await log.snapshots()),
        "state": json.dumps(state).encode(),
        "log": b"".join([value async for page in log.read(*await log.bounds()) for _, value in page]),
    }
    return {name for name, data in stores.items() if any(trace in data.lower() for trace in TRACES)}


@on_sqlite
async def test_blanking_that_cannot_proceed_is_reported_and_finished_later(stack, archive, monkeypatch):
    await stack.verify()
    archive.command(f"SYSTEM STOP MERGES {archive.table}")  # As a disk with no room does.
    with monkeypatch.context() as patch, pytest.raises(ArchiveError, match="needs free space"):
        patch.setattr(erasing, "PATIENCE_SECONDS", 0.3)
        await stack.erase("zq7leaver@example.com")
    archive.command(f"SYSTEM START MERGES {archive.table}")
    assert (await stack.erase("zq7leaver@example.com"))["remaining"] == 0
    assert holders_in(stack.home.path) == set()


@on_sqlite
async def test_nothing_of_the_sender_is_left_and_everything_verifies(stack, log, archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    assert holders_in(stack.home.path) & {"data.bin"}, (
        "the search must be able to see into the archive's files"
    )
    assert await holders_elsewhere(log, archive) == {"archive", "state", "log"}

    result = await stack.erase(" ZQ7leaver@example.com", "zq7leaver@EXAMPLE.com asked")
    assert (result["records"], result["remaining"], result["mentions"]) == (6, 0, 0)
    assert holders_in(stack.home.path) == set()
    assert await holders_elsewhere(log, archive) == set()
    assert (await stack.verify())["verified"]["erased"] == 6
    (erasure,) = await stack.rows(event_type="erasure")
    assert (erasure["description"], erasure["principal"]) == ("(the sender) asked", "officer")
    assert [row["snippet"] for row in await stack.rows(source="stayer@example.com")] == ["my trombone"]
    for name, wanted in {"whole": {}, "filtered": {"session": "s"}}.items():
        check = ExportCheck.run(await stack.export(folder / name, **wanted), [stack.key])
        assert check.audits[0].erased == 6


async def test_verdicts_after_an_erasure_are_never_laxer(stack):
    await stack.erase("zq7leaver@example.com")
    assert [row["source_id"] for row in await list_rows(stack.pipeline, "contacts", None)] == [
        "stayer@example.com"
    ]
    assert (
        await list_rows(stack.pipeline, "allowlist", None)
        == await pending_approvals(stack.pipeline, None)
        == []
    )
    state = await stack.ask(Topic.ACTIONS, "approval_status", approval_id=stack.pending)
    assert state["approval"]["status"] == "expired"
    assert (await stack.gate())["elevated_scrutiny"]
    with pytest.raises(Refusal, match="event_erased"):
        await stack.classify("my xylophone", event_id="first", **LEAVER)
    assert (await stack.classify("my trombone", event_id="kept", **STAYER))["replayed"]
    assert (await stack.classify("back again", **LEAVER))["is_first_contact"]
    await stack.trail.finish_erasures()
    assert [row["snippet"] for row in await stack.rows(source="zq7leaver@example.com")] == ["back again"]


@on_sqlite
async def test_every_kind_of_receipt_agrees_with_its_erased_record(stack, log):
    await stack.classify("ghp_" + "a1B2" * 9)
    await stack.gate(**LEAVER | {"session_id": "ruled"})
    with pytest.raises(Refusal):
        await stack.classify("another text", event_id="first")
    answered = [record for record in await records_in(log) if "input" in record.header]
    assert {"classify", "action_gate", "action_confirm", "refusal"} < {one.header["kind"] for one in answered}
    for record in answered:
        (receipt,) = parse_receipts(json.dumps(reply_from(record, record.body().content, replayed=False)))
        check_receipt(receipt, record.erased())


async def test_a_rebuilt_archive_does_not_bring_it_back(stack, log, archive):
    await stack.erase("zq7leaver@example.com")
    archive.command(f"TRUNCATE TABLE {archive.table}")
    lines = await lines_of(Trail([log], archive, runs_sink=True, trim_every=1000).verify())
    assert lines[-1]["verified"]["erased"] == 6
    assert "archive" not in await holders_elsewhere(log, archive)


@pytest.mark.parametrize("settings", ["kafka"], indirect=True)
async def test_kafkas_copy_is_trimmed_within_hours_even_when_idle(stack, log, archive, clock):
    await stack.erase("zq7leaver@example.com")
    assert await holders_elsewhere(log, archive) == {"log"}
    for _ in range(27):
        clock.skip(600)
        await stack.tick()
        await stack.pipeline._decider.close()  # Ten real minutes would let a snapshot finish.
    assert await holders_elsewhere(log, archive) == set()
    assert "verified" in await stack.verify()


@on_sqlite
async def test_an_erasure_that_was_cut_short_is_finished_at_the_next_start(stack, log, archive, monkeypatch):
    def fail(*_):
        raise ArchiveError("the connection broke")

    with monkeypatch.context() as patch, pytest.raises(ArchiveError):
        patch.setattr(sink, "blank", fail)
        await stack.erase("zq7leaver@example.com")
    await Trail([log], archive, runs_sink=True, trim_every=1000).catch_up()
    assert await holders_elsewhere(log, archive) == holders_in(stack.home.path) == set()


@on_sqlite
async def test_erasing_again_waits_for_files_that_the_first_try_left(stack, monkeypatch):
    def fail(_):
        raise ArchiveError("the connection broke")

    with monkeypatch.context() as patch, pytest.raises(ArchiveError):
        patch.setattr(erasing, "wait_for_old_parts", fail)
        await stack.erase("zq7leaver@example.com")
    await stack.erase("zq7leaver@example.com")
    assert holders_in(stack.home.path) == set()


@on_sqlite
async def test_an_erasure_covers_nobody_elses_content(stack, archive):
    result = await stack.erase("zq7leaver@example.com", agent="another")
    assert (result["erasures"], result["remaining"], result["mentions"]) == ([], 5, 0)
    await stack.classify("from the owner")
    assert await stack.rows(source="") == await stack.rows(source=" ") == []
    await stack.erase("zq7leaver@example.com")
    (row,) = archive.query(f"SELECT * FROM {archive.table} WHERE event_id = 'kept'")
    blank = row_of(Record.from_row(row).erased())
    changes = ", ".join(
        f"{name} = {str(blank[name]).lower() or repr('')}" for name in COLUMNS if blank[name] != row[name]
    )
    archive.command(
        f"ALTER TABLE {archive.table} UPDATE {changes} WHERE event_id = 'kept' SETTINGS mutations_sync = 1"
    )
    broken = (await stack.verify())["broken"]
    assert (broken["seq"], "no erasure covers it" in broken["message"]) == (row["seq"], True)
    with pytest.raises(ArchiveError, match="no erasure so far covers"):
        await stack.export(stack.home.path / "export")


@on_sqlite
async def test_retention_erases_what_is_older_and_keeps_policies_marks_and_newer_content(
    stack, log, archive, clock
):
    (rule,) = await list_rows(stack.pipeline, "allowlist", None)
    await stack.ask(Topic.CONTROL, "rule_revoke", rule_id=rule["rule_id"])
    clock.skip(DAY)
    await stack.tick()
    clock.skip(28 * DAY)
    await stack.classify("newer", **STAYER)
    await stack.classify("newer", session_id="fresh")
    assert await stack.rows(event_type="erasure") == []
    clock.skip(3 * DAY)
    await stack.tick()
    assert await stack.rows(event_type="erasure") == [], "the step of 28 days is still in doubt"
    for _ in range(4 * 24):
        clock.skip(DAY / 24)
        await stack.ask(Topic.CONTROL, "ping")
    await stack.tick()

    assert await holders_elsewhere(log, archive) == holders_in(stack.home.path) == set()
    assert [row["snippet"] for row in await stack.rows(event_type="classify")] == [
        "",
        "",
        "",
        "newer",
        "newer",
    ]
    assert [row["erased"] for row in await stack.rows(event_type="policy")] == [False]
    assert (await stack.gate())["elevated_scrutiny"]
    assert (await stack.verify())["verified"]["erased"] > 6
    summary = (await lines_of(stack.trail.replay(parse_policy(POLICY), None, UNSEEN)))[-1]["summary"]
    assert summary == {
        "replayed": 1,
        "changed": 0,
        "not_replayed": {
            "its content is erased": 6,
            "an earlier record of its session or sender is erased": 2,
        },
    }
    clock.skip(DAY / 2)
    await stack.tick()
    assert len(await stack.rows(event_type="erasure")) == 1, "at most one a day"
