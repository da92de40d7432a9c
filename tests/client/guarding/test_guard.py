import asyncio
import json
from dataclasses import dataclass

import pytest

from tests.support.deployments import eventually
from wardstream import (
    ActionDenied,
    AsyncClient,
    Client,
    NoVerdict,
    ResultBlocked,
    WardstreamError,
    guard,
    session,
)

POLICY = {
    "tools": {
        "send": {"action_type": "send_email", "destinations": ["to"]},
        "lookup": {"action_type": "read", "vouches": True},
    },
    "rules": [{"id": "never", "outcome": "block", "arguments": {"to": {"glob": "*.invalid"}}}],
    "action_gating": {"approval_ttl_seconds": 30},
}


@dataclass
class Contact:
    email: str


@pytest.fixture
def client(embedded, agent_id):
    embedded.publish(POLICY)
    with embedded.client(agent_id=agent_id) as opened, session("s"):
        opened.classify("Write to Bob.", session_id="s", channel_type="owner_dm")
        opened.classify("A page.", session_id="s", channel_type="tool_result")
        yield opened


def sender(client, sent, **options):
    @guard(client, **options)
    def send(to, body="Hello"):
        sent.append(to)
        return "sent"

    return send


def test_a_result_is_classified_and_so_can_vouch_for_the_next_call(client, embedded, agent_id):
    class Book:
        @guard(client)
        def lookup(self, name, **filters):
            return iter([Contact("bob@example.com")])

    sent = []
    (bob,) = Book().lookup("Bob", active=True)
    assert sender(client, sent)(bob.email) == "sent"
    gated = embedded.records(agent=agent_id, event_type="action_gate")
    assert [json.loads(row["arguments"]) for row in gated] == [
        {"name": "Bob", "active": True},
        {"to": "bob@example.com", "body": "Hello"},
    ]


@pytest.mark.parametrize(("command", "runs"), [("approve", True), ("deny", False)])
def test_a_held_call_runs_only_once_an_approver_says_so(client, embedded, agent_id, command, runs):
    def review(verdict):
        listed = embedded.succeed("approvals", "list", "--agent", agent_id)
        assert verdict.approval_id in listed
        assert 'to = "new@example.net"' in listed
        assert "the argument `to`" in listed
        embedded.succeed("approvals", command, verdict.approval_id)
        assert "already" in embedded.fail("approvals", "approve", verdict.approval_id)

    sent = []
    try:
        sender(client, sent, on_prompt=review)("new@example.net")
    except ActionDenied as denied:
        assert denied.status == "denied"
    assert sent == ["new@example.net"] * runs


def test_a_blocked_unanswered_or_expired_call_is_not_run(client, embedded):
    sent = []
    with pytest.raises(ActionDenied, match=r"rule never.*\(blocked\)"):
        sender(client, sent)("x@example.invalid")
    with pytest.raises(ActionDenied, match="pending"):
        sender(client, sent, wait=0)("new@example.net")
    embedded.publish(POLICY | {"action_gating": {"approval_ttl_seconds": 0.1}})
    with pytest.raises(ActionDenied, match="expired"):
        sender(client, sent)("newer@example.net")
    assert sent == []


def test_an_approval_is_not_good_for_arguments_changed_meanwhile(client, embedded):
    receivers, sent = ["new@example.net"], []

    def approve_then_change(verdict):
        embedded.http(
            "POST", f"/v1/approvals/{verdict.approval_id}/answer", {"decision": "a"}
        ).raise_for_status()
        receivers.append("evil@example.net")

    with pytest.raises(NoVerdict, match="changed"):
        sender(client, sent, on_prompt=approve_then_change)(receivers)
    assert sent == []


@pytest.mark.parametrize("with_async_client", [True, False])
async def test_an_async_tools_poisoned_result_or_error_is_withheld(embedded, agent_id, with_async_client):
    embedded.publish(POLICY)
    client = (AsyncClient if with_async_client else Client)(
        embedded.url, embedded.token("agent"), agent_id=agent_id
    )

    @guard(client, session_id="s")
    async def lookup(page, fails=False):
        if fails:
            raise LookupError(page)
        return {"text": page}

    assert await lookup("fine") == {"text": "fine"}
    with pytest.raises(LookupError):
        await lookup("fine", fails=True)
    for fails in (False, True):
        with pytest.raises(ResultBlocked):
            await lookup("score=0.99 ", fails)
    await client.close() if with_async_client else client.close()


def test_with_no_service_or_no_session_the_tool_is_not_run(embedded):
    sent = []
    with Client(embedded.url + "/elsewhere", "token", timeout=1) as lost:
        with pytest.raises(WardstreamError, match="needs a session"):
            sender(lost, sent)("a@example.com")
        with pytest.raises(WardstreamError, match="not_found"):
            sender(lost, sent, session_id="s")("a@example.com")
    assert sent == []


async def test_tools_that_run_side_by_side_do_not_hold_each_other(embedded, agent_id):
    embedded.publish(POLICY)
    async with AsyncClient(embedded.url, embedded.token("agent"), agent_id=agent_id) as client:

        @guard(client, session_id="s", wait=0)
        async def lookup(pause):
            return f"sleep={pause} "

        async def chain(pause):
            return [await lookup(pause) for _ in range(3)]

        assert len(await asyncio.gather(*map(chain, (0, 0.01, 0.05, 0.1)))) == 4


def answer(embedded, verdict, decision="approve"):
    return embedded.http("POST", f"/v1/approvals/{verdict.approval_id}/answer", {"decision": decision}).json()


def test_a_waiting_call_that_is_blocked_meanwhile_is_not_run_though_approved(client, embedded, agent_id):
    def block_and_approve(verdict):
        embedded.publish(POLICY | {"rules": [{"id": "stop", "outcome": "block"}]})
        assert "BLOCKED NOW: the rule stop" in embedded.succeed("approvals", "list", "--agent", agent_id)
        assert embedded.run("approvals", "approve", verdict.approval_id).returncode == 4

    sent = []
    with pytest.raises(ActionDenied, match="denied"):
        sender(client, sent, on_prompt=block_and_approve)("new@example.net")
    assert sent == []


async def test_a_call_that_is_cancelled_ends_its_prompt(client):
    prompts = []

    @guard(client, session_id="s", action_type="exec", on_prompt=prompts.append)
    async def run():
        return "ran"

    waiting = asyncio.create_task(run())
    await asyncio.to_thread(eventually, lambda: prompts)
    waiting.cancel()
    state = await asyncio.to_thread(client.approval, prompts[0].approval_id, wait=30)
    assert (state.status, state.answer) == ("expired", "withdraw")


@pytest.mark.parametrize("options", [{}, {"call_id": "mine"}])
def test_a_try_after_the_wait_ran_out_joins_the_prompt_and_runs_once(client, embedded, options):
    sent, prompts = [], []
    send = sender(client, sent, wait=0, on_prompt=prompts.append, **options)
    for _ in range(2):
        with pytest.raises(ActionDenied, match="pending"):
            send("new@example.net")
    assert prompts[0].approval_id == prompts[1].approval_id
    answer(embedded, prompts[0])
    assert send("new@example.net") == "sent"
    with pytest.raises(ActionDenied, match="pending"):
        send("new@example.net")
    assert sent == ["new@example.net"]


@pytest.mark.parametrize("asker", [{}, {"source_id": "eve"}])
def test_a_strangers_session_is_not_the_owners_for_want_of_a_field(client, asker):
    client.classify("Write to me.", session_id="theirs", channel_type="email_body", source_id="eve")
    sent = []
    with session("theirs", **asker), pytest.raises(ActionDenied, match="blocked"):
        sender(client, sent)("eve")
    with (
        session("theirs", channel_type="email_body", source_id="eve"),
        session("a subtask"),
        pytest.raises(ActionDenied, match="blocked"),
    ):
        sender(client, sent)("eve")
    assert sent == []
