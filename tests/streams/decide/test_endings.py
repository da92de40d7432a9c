"""Those who wait are told how a prompt ended: once it is durable, and again by a writer that takes over."""

import jsonschema
import pytest

from tests.support.deliveries import action, ask, decider_with_policy, delivery, message, policy
from wardstream.ledger.erasures import session_tag
from wardstream.ledger.log import LogError
from wardstream.streams.decide.stage import Decider
from wardstream.topics.names import Topic
from wardstream.topics.schemas import published_schemas


@pytest.fixture
def settings():
    """None is SQLite. The log's kind makes no difference here."""


async def hold(decider, **fields):
    return (await ask(decider, action("exec", **fields)))["approval_id"]


def answer(approval_id, decision="approve"):
    return delivery(Topic.CONTROL, "confirm", decision=decision, session_id="s", approval_id=approval_id)


async def told_by(decider):
    notices = await decider.take_notices()
    for notice in notices:
        jsonschema.validate(notice, published_schemas()["approval_ended.json"])
    return [(notice["event_id"], notice["approval"]["status"]) for notice in notices]


async def test_each_way_of_ending_is_told_once(log, clock):
    decider = await decider_with_policy(log)
    approved = await hold(decider, tool="run", call_id="c")
    denied, late = await hold(decider), await hold(decider)
    erased = await hold(decider, session_id="gone")
    assert await told_by(decider) == []
    erase = delivery(Topic.CONTROL, "erase", reason="asked", sessions=[session_tag("default", "gone")])
    await decider.handle([yes := answer(approved), yes, answer(denied, "deny"), erase])
    assert await told_by(decider) == [(approved, "approved"), (denied, "denied"), (erased, "expired")]
    await ask(decider, message(channel_type="tool_result", tool="run", call_id="c"))
    clock.skip(901)
    await decider.handle([])
    assert await told_by(decider) == [(late, "expired")]


async def test_an_answer_that_leaves_the_prompt_pending_is_not_told(log):
    decider = await decider_with_policy(log)
    approval_id = await hold(decider, tool="run")
    await ask(decider, policy(2, rules=[{"id": "new", "tool": "run", "outcome": "prompt"}]))
    assert (await ask(decider, answer(approval_id)))["is_still_pending"]
    assert await told_by(decider) == []


async def test_an_answer_that_was_not_written_is_not_told(log, monkeypatch):
    async def fail(*_):
        raise LogError("the disk is full")

    decider = await decider_with_policy(log)
    approval_id = await hold(decider)
    with monkeypatch.context() as patch, pytest.raises(LogError):
        patch.setattr(log, "append", fail)
        await decider.handle([answer(approval_id)])
    assert await told_by(decider) == []
    await decider.handle([])
    assert await told_by(decider) == []


async def test_after_a_crash_between_record_and_notice_the_next_writer_tells_however_late(log, clock):
    crashed = await decider_with_policy(log)
    await ask(crashed, answer(await hold(crashed)))
    expired = await hold(crashed)
    clock.skip(901)
    await crashed.handle([])
    clock.skip(7200)
    successor = Decider(log, snapshot_every=1000)
    await successor.handle([])
    assert await told_by(successor) == [(expired, "expired")]
