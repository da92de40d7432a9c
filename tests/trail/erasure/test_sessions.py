"""Erasing the calls and results of a person's sessions, and whole sessions."""

import json

import pytest

from tests.support.listings import list_rows
from tests.support.snapshots import bytes_of, text_of
from tests.support.stacks import UNSEEN, Stack, lines_of
from wardstream.errors import Refusal
from wardstream.ledger.offline import ExportCheck
from wardstream.ledger.records import Record
from wardstream.policy.document import parse_policy
from wardstream.sinks.clickhouse import erasing
from wardstream.sinks.clickhouse.archive import ArchiveError
from wardstream.sinks.clickhouse.rows import COLUMNS, row_of
from wardstream.streams.decide.recovery import recover
from wardstream.topics import limits
from wardstream.topics.names import Topic
from wardstream.trail.reader import Trail

on_sqlite = pytest.mark.parametrize("settings", [None], ids=["sqlite"])
ANN = {"channel_type": "trusted_group", "source_id": "zq7ann@example.com"}
BOB = {"channel_type": "trusted_group", "source_id": "bob@example.com"}
OWNER = {"channel_type": "owner_dm"}
POLICY = {
    "tools": {
        "lookup": {"action_type": "read", "vouches": True},
        "mail": {"action_type": "send_email", "destinations": ["to"]},
    },
    "action_gating": {"allowed_destinations": ["*@firm.example"]},
    "trust": {"contacts": {"troll": "blocked"}},
}


@pytest.fixture
async def stack(log, archive, tmp_path):
    async with Stack.open(log, archive, tmp_path, **POLICY) as opened:
        yield opened


async def call(stack, tool, arguments, **fields):
    return await stack.ask(
        Topic.ACTIONS, "gate", **{"session_id": "s"} | fields, tool=tool, arguments=arguments
    )


async def result(stack, text, **fields):
    return await stack.classify(text, channel_type="tool_result", tool="lookup", **fields)


async def kept(stack):
    return {row["event_id"] for row in await stack.rows() if row["session_id"] and not row["erased"]}


async def holders_of(trace, stack, log):
    archive = stack.trail.archive
    stores = {
        "archive": json.dumps(archive.query(f"SELECT * FROM {archive.table}")).encode(),
        "snapshot": b"".join(text_of(bytes_of(snapshot)) for snapshot in await log.snapshots()),
        "state": json.dumps(list((await recover(log)).partition.tables.frozen_rows())).encode(),
        "files": b"".join(path.read_bytes() for path in stack.home.path.rglob("*") if path.is_file()),
    }
    return {name for name, data in stores.items() if trace in data.lower()}


async def test_a_senders_erasure_takes_the_calls_and_results_of_their_sessions(stack, log, tmp_path_factory):
    await stack.classify("from the owner", event_id="owner")
    await stack.classify("where do I live?", **ANN)
    await stack.classify("and I?", event_id="bob", **BOB)
    await call(stack, "lookup", {"name": "bob"}, event_id="bobs-call", **BOB)
    await call(stack, "lookup", {"name": "marzipan"}, event_id="call", **OWNER)
    await result(stack, '{"street": "Marzipan Lane 4"}')
    answered = await call(stack, "mail", {"to": "marzipan@example.org"}, **OWNER)
    answer = {"decision": "approve", "session_id": "s", "approval_id": answered["approval_id"]}
    await stack.ask(Topic.CONTROL, "confirm", **answer)
    waiting = await call(stack, "mail", {"to": "marzipan@example.net"}, **OWNER)
    await result(stack, "elsewhere", session_id="t", event_id="other-session")
    await result(stack, "elsewhere", agent_id="another", event_id="other-agent")
    await stack.tick()
    assert await holders_of(b"marzipan", stack, log) >= {"archive", "state"}

    report = await stack.erase(ANN["source_id"])
    assert await holders_of(b"marzipan", stack, log) == set()
    assert (report["records"], report["sessions"], len(report["erasures"])) == (7, 1, 1)
    assert await kept(stack) == {"owner", "bob", "bobs-call", "other-session", "other-agent"}
    state = await stack.ask(Topic.ACTIONS, "approval_status", approval_id=waiting["approval_id"])
    assert state["approval"]["status"] == "expired"
    with pytest.raises(Refusal, match="event_erased"):
        await call(stack, "lookup", {"name": "marzipan"}, event_id="call", **OWNER)
    assert (await stack.classify("from the owner", event_id="owner"))["replayed"]

    await result(stack, "later", event_id="later")
    await stack.trail.finish_erasures()
    assert "later" in await kept(stack)
    assert (await stack.verify())["verified"]["erased"] == 7
    folder = tmp_path_factory.mktemp("exports")
    for name, wanted, blank in [("whole", {}, 7), ("calls", {"event_type": "action_gate"}, 3)]:
        check = ExportCheck.run(await stack.export(folder / name, **wanted), [stack.key])
        assert check.audits[0].erased == blank
    summary = (await lines_of(stack.trail.replay(parse_policy(POLICY), None, UNSEEN)))[-1]["summary"]
    assert (summary["changed"], summary["not_replayed"]["its content is erased"]) == (0, 6)


@on_sqlite
async def test_a_result_about_someone_is_erased_with_them_and_makes_no_contact(stack, archive):
    await call(stack, "lookup", {"order": 4}, event_id="call")
    about = await result(stack, '{"email": "zq7ann@example.com"}', source_id="Ann <ZQ7ann@example.com>")
    await result(stack, "the weather", event_id="unrelated")
    assert (about["trust_level"], about["is_first_contact"]) == ("untrusted", False)
    assert [row["channel"] for row in await stack.rows(source=ANN["source_id"])] == ["tool_result"]
    assert await list_rows(stack.pipeline, "contacts", None) == []
    assert archive.query("SELECT * FROM wardstream.contacts") == []

    assert (await stack.erase(ANN["source_id"]))["records"] == 1
    assert await kept(stack) == {"call", "unrelated"}
    assert await holders_of(b"zq7ann", stack, stack.pipeline.logs[0]) == set()
    assert (await stack.pipeline.partition(0)).tables.origins["default", "s"].vouched == ""


async def test_a_session_is_erased_whole_whoever_spoke(stack, log):
    await stack.classify("marzipan score=0.99", **BOB)
    await stack.classify("marzipan for the owner")
    await call(stack, "mail", {"to": "marzipan@example.org"})
    await stack.classify("marzipan", agent_id="another")
    await stack.classify("elsewhere", session_id="t", event_id="other-session", **BOB)

    report = await stack.erase_session("s", agent="another")
    assert (report["records"], report["remaining"]) == (1, 3)
    report = await stack.erase_session("s")
    assert (report["records"], report["remaining"]) == (4, 0)
    assert await kept(stack) == {"other-session"}
    assert await holders_of(b"marzipan", stack, log) == set()
    assert (await stack.erase_session("s"))["erasures"] == []
    assert (await stack.gate())["elevated_scrutiny"]
    assert (await stack.verify())["verified"]["erased"] == 5


@on_sqlite
@pytest.mark.parametrize("name", ["", "a'b\\c\x00\n", "\ud800", "\u00e9\x7f" * 256])
async def test_any_session_id_can_be_erased_and_no_other_goes_with_it(stack, name):
    await result(stack, "gone", session_id=name, agent_id=f"a{name[:9]}")
    await result(stack, "stays", session_id=f"{name[1:]}x", event_id="stays")
    assert (await stack.erase_session(name))["records"] == 1
    assert await kept(stack) == {"stays"}
    assert (await stack.verify())["verified"]["erased"] == 1


@on_sqlite
async def test_an_erasure_record_does_not_say_whom_it_is_about(stack, archive):
    await stack.classify(session_id="chat-zq7ann", **ANN)
    await stack.erase(ANN["source_id"])
    await stack.classify(session_id="chat-zq7ann")
    await stack.erase_session("chat-zq7ann", "chat-zq7ann was asked for")
    rows = archive.query(f"SELECT * FROM {archive.table} WHERE kind = 'erasure'")
    assert len(rows) == 2
    assert "zq7ann" not in json.dumps(rows)


@on_sqlite
@pytest.mark.parametrize("victim", ["owner", "bobs-call", "other-session", "later"])
async def test_no_other_blank_record_passes_as_erased(stack, archive, victim):
    await stack.classify(**ANN)
    await stack.classify(event_id="owner")
    await call(stack, "lookup", {}, event_id="bobs-call", **BOB)
    await result(stack, "text", session_id="t", event_id="other-session")
    await stack.erase(ANN["source_id"])
    await result(stack, "text", event_id="later")
    await stack.tick()
    (row,) = archive.query(f"SELECT * FROM {archive.table} WHERE event_id = '{victim}'")
    blank = row_of(Record.from_row(row).erased())
    changes = ", ".join(
        f"{name} = {str(blank[name]).lower() or repr('')}" for name in COLUMNS if blank[name] != row[name]
    )
    archive.command(
        f"ALTER TABLE {archive.table} UPDATE {changes} WHERE seq = {row['seq']} SETTINGS mutations_sync = 1"
    )
    assert (await stack.verify())["broken"]["seq"] == row["seq"]
    with pytest.raises(ArchiveError, match="no erasure so far covers"):
        await stack.export(stack.home.path / "export")


@on_sqlite
async def test_a_rebuilt_archive_is_blanked_up_to_each_sessions_own_erasure(stack, log, archive, monkeypatch):
    async def leave_as_kafka_does(_):
        return True

    monkeypatch.setattr(log, "blank", leave_as_kafka_does)
    for name in ("s", "t"):
        await result(stack, "gone", session_id=name)
        await stack.erase_session(name)
        await result(stack, "stays", session_id=name, event_id=f"after-{name}")
    archive.command(f"TRUNCATE TABLE {archive.table}")
    lines = await lines_of(Trail([log], archive, runs_sink=True, trim_every=1000).verify())
    assert lines[-1]["verified"]["erased"] == 2
    assert await kept(stack) == {"after-s", "after-t"}


@on_sqlite
async def test_more_sessions_than_one_record_or_statement_holds(stack, monkeypatch):
    monkeypatch.setattr(limits, "SESSIONS_AN_ERASURE", 3)
    monkeypatch.setattr(erasing, "NAMES_A_STATEMENT", 2)
    for number in range(7):
        await stack.classify(session_id=f"s{number}", **ANN)
        await result(stack, "an address", session_id=f"s{number}")
    report = await stack.erase(ANN["source_id"])
    assert (report["records"], report["sessions"], len(report["erasures"])) == (14, 7, 3)
    assert await kept(stack) == set()
    assert (await stack.verify())["verified"]["erased"] == 14


@on_sqlite
@pytest.mark.parametrize(("late", "erased"), [(ANN, 3), (ANN | {"channel_type": "tool_result"}, 2)])
async def test_a_session_that_begins_while_the_erasure_is_under_way_goes_too(
    stack, monkeypatch, late, erased
):
    await stack.classify(**ANN)
    ask = stack.pipeline.ask

    async def overtaken(topic, kind, fields, **more):
        if kind == "erase":
            monkeypatch.setattr(stack.pipeline, "ask", ask)
            await stack.classify(session_id="late", **late)
            await result(stack, "an address", session_id="late")
        return await ask(topic, kind, fields, **more)

    monkeypatch.setattr(stack.pipeline, "ask", overtaken)
    assert (await stack.erase(ANN["source_id"]))["records"] == erased
    assert len(await kept(stack)) == 3 - erased
    assert (await stack.verify())["verified"]["erased"] == erased


@on_sqlite
@pytest.mark.parametrize("whole_session", [False, True])
async def test_what_was_refused_before_an_erasure_is_refused_after_it(stack, whole_session):
    async def erase(session_id):
        await stack.classify(session_id=session_id, **ANN)
        await (stack.erase_session(session_id) if whole_session else stack.erase(ANN["source_id"]))

    await stack.classify("Never write to boss@firm.example")
    await result(stack, "a page")
    denied = {"to": "eve@example.org"}
    held = await call(stack, "mail", denied, call_id="c", **OWNER)
    await stack.ask(Topic.CONTROL, "confirm", decision="d", session_id="s", approval_id=held["approval_id"])
    await call(stack, "lookup", {"name": "echo@example.org"}, **OWNER)
    await erase("s")
    assert (await call(stack, "mail", denied, call_id="c", **OWNER))["recommendation"] == "block"
    await call(stack, "lookup", {"name": "another"}, **OWNER)
    await result(stack, '{"email": "echo@example.org"}')
    for receiver, answer in [
        ("boss@firm.example", "prompt_user"),
        ("echo@example.org", "prompt_user"),
        ("clerk@firm.example", "prompt_user" if whole_session else "allow"),
    ]:
        assert (await call(stack, "mail", {"to": receiver}, **OWNER))["recommendation"] == answer

    await stack.classify(session_id="t", channel_type="public_group", source_id="troll")
    await erase("t")
    assert (await stack.gate("read", session_id="t"))["recommendation"] == "block"
