import asyncio

import pytest

from wardstream.topics.waiters import PromptWaiters


class Prompt:
    def __init__(self):
        self.waiters, self.status, self.asked = PromptWaiters(), "pending", 0

    async def ask(self):
        self.asked += 1
        return {"status": self.status}

    def tell(self, approval_id, status):
        self.waiters.hear({"approval": {"approval_id": approval_id, "status": status}})

    async def wait(self, seconds, *interruptions):
        waiting = asyncio.create_task(self.waiters.state_within(seconds, "ap", self.ask, interruptions))
        await asyncio.sleep(0)
        return waiting


@pytest.fixture
def prompt():
    return Prompt()


async def test_every_waiter_asks_once_and_hears_only_of_its_own_prompt(prompt):
    waiting = [await prompt.wait(600), await prompt.wait(600)]
    prompt.tell("another", "approved")
    prompt.tell("ap", "denied")
    prompt.tell("ap", "denied")
    assert ([(await one)["status"] for one in waiting], prompt.asked) == (["denied", "denied"], 2)


async def test_a_notice_that_overtakes_the_first_reply_counts(prompt):
    async def ask():
        prompt.tell("ap", "approved")
        return {"status": "pending"}

    assert (await prompt.waiters.state_within(600, "ap", ask))["status"] == "approved"


async def test_a_lost_notice_is_made_up_for_when_the_time_is_up(prompt):
    waiting = await prompt.wait(0.01)
    prompt.status = "approved"
    assert (await waiting)["status"] == "approved"


async def test_an_interrupted_wait_asks_no_more(prompt):
    waiting = await prompt.wait(600, stop := asyncio.Future())
    stop.set_result(None)
    assert ((await waiting)["status"], prompt.asked) == ("pending", 1)
