"""A legal hold against retention and against every way to ask for an erasure."""

import json

import pytest

from tests.support.stacks import Stack, lines_of, records_in
from wardstream.errors import Refusal
from wardstream.ledger.offline import ExportCheck
from wardstream.sinks.clickhouse import erasing
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.topics import limits
from wardstream.topics.names import Topic
from wardstream.trail import reader
from wardstream.trail.access import record_access
from wardstream.trail.holds import archived_holds

pytestmark = pytest.mark.parametrize("settings", [None], ids=["sqlite"])
DAY = 86_400
ODD = "it's \\ \ud800"


@pytest.fixture
async def stack(log, archive, tmp_path, clock, monkeypatch):
    for module in (erasing, reader):  # It takes seconds each time, and other tests look at the disk.
        monkeypatch.setattr(module, "wait_for_old_parts", lambda _: None)
    async with Stack.open(log, archive, tmp_path, audit={"retention_days": 1}) as opened:

        async def say(text, session_id, source_id=None, **fields):
            sender = {"source_id": source_id, "channel_type": "email_body"} if source_id else {}
            await opened.classify(text, session_id, **sender, **fields)

        await say("ann", "shared", "Ann <ann@example.com>")
        await say("bob with ann", "shared", "bob@example.com")
        await say("owner with ann", "shared")
        await say("bob alone", "bob's", "bob@example.com")
        await say("cy", ODD, "cy@example.com")
        await say("di", "s", "di@example.com", agent_id="kept")
        await say("di elsewhere", "s", "di@example.com")
        opened.say, opened.custodian = say, opened.desk.custodian
        yield opened


async def hold_all(stack):
    wanted = [("source", " ANN@example.com"), ("session", ODD), ("agent", "kept")]
    return [(await stack.custodian.place(*one, "case 7, with bob@example.com"))["hold_id"] for one in wanted]


async def kept(stack):
    return [row["snippet"] for row in await stack.rows(event_type="classify") if not row["erased"]]


async def pass_days(stack, clock, days):
    for _ in range(days * 24):
        clock.skip(DAY / 24)
        await stack.ask(Topic.CONTROL, "ping")
    await stack.trail.finish_erasures()


async def test_retention_skips_what_is_held_until_its_release(stack, log, archive, clock, tmp_path):
    ann, cy, _ = await hold_all(stack)
    await stack.say("ann later", "new", "ann@example.com", agent_id="other")
    await pass_days(stack, clock, 3)
    held = ["ann", "bob with ann", "owner with ann", "cy", "di", "ann later"]
    assert await kept(stack) == held
    in_log = [record.body().content.snippet for record in await records_in(log) if not record.is_erased]
    assert "bob alone" not in in_log
    assert not any(row["erased"] for row in await stack.rows(event_type="hold"))
    with pytest.raises(Refusal, match=cy):
        await stack.erase("cy@example.com")

    # Retention has taken cy from the tables, so only the archive links the name to the record.
    await stack.custodian.place("source", "cy@example.com", "case 8")
    for hold_id in (ann, cy):
        await stack.custodian.release(hold_id)
    await pass_days(stack, clock, 2)
    assert await kept(stack) == ["cy", "di"]
    assert {hold.name for hold in archived_holds(archive)} == {"kept", "cy@example.com"}
    assert "verified" in await stack.verify()
    assert ExportCheck.run(await stack.export(tmp_path / "export"), [stack.key]).audits[0].erased > 5


async def test_a_hold_on_a_sender_keeps_the_sessions_that_name_them(stack, clock, monkeypatch):
    monkeypatch.setattr(limits, "SESSIONS_A_HOLD", 1)
    await stack.gate("read", "pay", tool="salary", arguments={"of": "Ann@example.com"}, call_id="c")
    await stack.classify("91000", "pay", channel_type="tool_result", tool="salary", call_id="c")
    await stack.say("mail ann@example.com", "it's \ud800")
    await stack.say("mail joann@example.com", "another's")
    first, again, second = [await stack.custodian.place("source", "ann@example.com", why) for why in "aab"]
    assert [(one["naming"], one["not_held"]) for one in (first, again, second)] == [(1, 1), (1, 1), (1, 0)]
    for session_id, hold in [("pay", first), ("it's \ud800", second)]:
        with pytest.raises(Refusal, match=hold["hold_id"]):
            await stack.erase_session(session_id)
    await pass_days(stack, clock, 2)
    assert await kept(stack) == ["ann", "bob with ann", "owner with ann", "91000", "mail ann@example.com"]
    assert "verified" in await stack.verify()


async def test_erase_names_the_hold_whatever_it_selects_by(stack):
    ann, cy, agent = await hold_all(stack)
    for asking, hold_id in [
        (stack.erase("Ann <ann@example.com>", agent="another"), ann),
        (stack.erase("bob@example.com"), ann),
        (stack.erase_session("shared"), ann),
        (stack.erase("cy@example.com"), cy),
        (stack.erase_session(ODD), cy),
        (stack.erase("di@example.com"), agent),
        (stack.erase_session("s"), agent),
    ]:
        with pytest.raises(Refusal, match=f"{hold_id}.*legal_hold"):
            await asking
    assert await stack.rows(event_type="erasure") == []
    assert (await stack.erase("di@example.com", agent="default"))["records"] == 1

    await stack.custodian.release(ann)
    await record_access(stack.pipeline, "soc", "sql", {"query": "… LIKE '%BOB@example.com%'"}, 0)
    await record_access(stack.pipeline, "soc", "search", {"source": "jimbob@example.com"}, 1)
    await lines_of(stack.desk.export(RecordFilter(subject="Bob <bob@example.com>"), []))
    report = await stack.erase("bob@example.com")
    assert (report["records"], report["naming"]) == (2, 3)
    assert [row["erased"] for row in await stack.rows(event_type="hold")] == [True, False, False]
    accesses = await stack.rows(event_type="access")
    assert [(row["principal"], row["reasons"], row["erased"]) for row in accesses] == [
        ("soc", ["sql"], True),
        ("soc", ["search"], False),
        ("officer", ["export"], True),
    ]
    assert json.loads(accesses[1]["arguments"]) == {"source": "jimbob@example.com"}
    assert "verified" in await stack.verify()


async def test_the_decide_stage_refuses_for_what_came_after_the_check(stack):
    unaware = await stack.desk.eraser(None)
    hold_id = (await stack.custodian.place("source", "ann@example.com", "case 7"))["hold_id"]
    with pytest.raises(Refusal, match=f"not checked against legal hold {hold_id}"):
        await unaware.session("bob's", "asked for")
    session_hold = (await stack.custodian.place("session", ODD, "case 7"))["hold_id"]
    aware = await stack.desk.eraser(None)
    blind = aware._replace(holds=aware.holds._replace(by_name={}, by_tag={}))
    for asking, named in [
        (blind.session("shared", "asked for"), hold_id),
        (blind.sender("bob@example.com", "asked for"), hold_id),
        (blind.sender("cy@example.com", "asked for"), session_hold),
    ]:
        with pytest.raises(Refusal, match=f"what legal hold {named} keeps"):
            await asking
    assert len(await kept(stack)) == 7
