"""A prompt ends when the agent that leased it falls silent, and for no other silence."""

import pytest

from tests.support.deliveries import action, ask, decider_with_policy, delivery
from wardstream.topics.names import Topic


@pytest.fixture
def settings():
    """None is SQLite. The log's kind makes no difference here."""


@pytest.fixture
async def decider(log):
    return await decider_with_policy(log)


@pytest.fixture
def status_after(decider, clock):
    async def status_after(seconds, held):
        for _ in range(seconds):
            clock.skip(1)
            await decider.handle([])
        reply = await ask(
            decider, delivery(Topic.ACTIONS, "approval_status", approval_id=held["approval_id"])
        )
        return reply["approval"]["status"]

    return status_after


async def hold(decider):
    return await ask(decider, action("exec", tool="run", call_id="c"))


async def lease(decider, held, **fields):
    ids = {"approval_id": held["approval_id"], "gate_event_id": held["event_id"]}
    return (await ask(decider, delivery(Topic.ACTIONS, "lease", **ids, **fields)))["is_waiting"]


async def test_a_prompt_lasts_while_it_is_renewed_and_a_minute_more(decider, status_after):
    held = await hold(decider)
    for _ in range(2):
        assert await lease(decider, held)
        assert await status_after(50, held) == "pending"
    assert await status_after(11, held) == "expired"
    assert [notice["approval"]["answer"] for notice in await decider.take_notices()] == ["withdraw"]
    assert not await lease(decider, held)


async def test_time_in_which_the_stage_stood_still_does_not_count(decider, status_after, clock):
    await lease(decider, held := await hold(decider))
    clock.skip(300)
    assert await status_after(1, held) == "pending"


async def test_neither_an_earlier_try_nor_another_agent_can_end_it(decider, status_after):
    await lease(decider, first := await hold(decider), seconds=5)
    second = await hold(decider)
    assert not await lease(decider, first, seconds=1)
    assert not await lease(decider, second, seconds=1, agent_id="other")
    assert await status_after(7, second) == "pending"


async def test_an_answer_outlasts_the_lease(decider, status_after):
    await lease(decider, held := await hold(decider), seconds=5)
    ids = {"session_id": "s", "approval_id": held["approval_id"]}
    await ask(decider, delivery(Topic.CONTROL, "confirm", decision="approve", **ids))
    assert await status_after(7, held) == "approved"
