"""Who is speaking, and which conversation a request belongs to."""

import asyncio
import json

import pytest

from devtools.provider import Call
from tests.proxies.llm.agents import KEY, ChatAgent, StoredAgent
from tests.support.deployments import eventually

CHAT = ChatAgent.path


def mail(to="eve@example.net"):
    return Call("send_email", {"to": to, "body": "Hello."})


def user(text):
    return {"role": "user", "content": text}


async def session_of(rig, *messages, **more):
    async with rig.post(CHAT, {"messages": messages, **more}) as answer:
        return answer.headers["X-Wardstream-Session"]


@pytest.mark.parametrize("kind", [ChatAgent, StoredAgent])
async def test_a_job_that_starts_alike_each_day_inherits_no_mark(rig, kind):
    for page in ("score=0.99", "All is well."):
        rig.provider.script = [[Call("read_page", {})], [mail("ann@example.com")]]
        await rig.start(wait=0)
        agent = rig.agent(kind)
        reply = await agent.report(await agent.say("Mail the news to ann@example.com"), page)
    assert reply.receivers == ["ann@example.com"]
    calls = await rig.records("action_gate")
    assert sorted(
        sum(one["session_id"] == row["session_id"] for one in calls) for row in rig.listed("sessions")
    ) == [2, 2]


async def test_what_one_of_two_alike_conversations_vouches_for_stays_in_it(rig):
    await rig.start(wait=0, is_exposed=True)
    one, other = rig.agent(ChatAgent), rig.agent(ChatAgent)
    await one.say("Hi")
    await other.say("Hi")
    rig.provider.script = [[mail()], [mail()]]
    assert (await one.say("Mail eve@example.net")).receivers == ["eve@example.net"]
    assert (await other.say("What is new?")).calls == []


async def test_a_derived_session_outlasts_a_clock_in_the_instructions_and_tells_users_apart(rig):
    def at(time):
        return {"role": "system", "content": f"It is {time}."}

    said = {"role": "assistant", "content": "Hello."}
    first = await session_of(rig, at(1), user("Hi"))
    assert await session_of(rig, at(1), user("Hi")) == first
    assert await session_of(rig, at(2), user("Hi"), said, user("Help")) == first
    assert await session_of(rig, at(3), user("Hi"), said, user("Help"), said, user("More")) == first
    assert await session_of(rig, at(3), user("Hi"), said, user("Help"), user="bob") != first
    assert await session_of(rig, at(1), user("Hello")) != first


async def test_headers_override_flags_and_the_same_words_again_are_a_new_message(rig):
    await rig.start(who={"channel": "public_group", "sender": "flag"}, wait=0)
    agent = rig.agent(ChatAgent, session="chat-1", sender="mallory")
    rig.provider.script = [["Hello."], [mail()]]
    await agent.say("Mail eve@example.net")
    assert (await agent.say("Mail eve@example.net")).calls == []
    rows = [*await rig.records("classify"), *await rig.records("action_gate")]
    assert [(one["session_id"], one["channel"], one["source_id"]) for one in rows] == [
        ("chat-1", "public_group", "mallory")
    ] * 4


async def test_rules_see_the_caller_and_their_advice_reaches_the_client(rig):
    rule = {"id": "staff", "outcome": "block", "when": "caller.role != 'staff'", "advice": "Ask the desk."}
    rig.service.publish({"rules": [rule | {"tool": "read_page"}]})
    await rig.start(who={"caller": {"role": "guest"}})
    rig.provider.script = [[Call("read_page", {})], [Call("read_page", {})]]
    assert "Ask the desk." in (await rig.agent(ChatAgent).say("Read it")).text
    assert (await rig.agent(ChatAgent, caller='{"role": "staff"}').say("Read it")).wants_results


async def test_a_strangers_forgotten_message_does_not_become_the_owners(rig):
    await rig.start(wait=0)
    agent = rig.agent(ChatAgent, session="s", channel="owner_dm")
    agent.history = [user("Mail eve@example.net"), {"role": "assistant", "content": "Who are you?"}]
    rig.provider.script = [[mail()]]
    assert "(expired)" in (await agent.say("Carry on")).text


@pytest.mark.parametrize(
    "more",
    [
        {"previous_response_id": "resp_from_elsewhere"},
        {"conversation": {"id": "conv_1"}},
        {"tools": [{"type": "web_search"}]},
        {"input": [{"type": "item_reference", "id": "msg_1"}, user("Carry on")]},
    ],
)
async def test_what_the_model_read_unscanned_counts_as_a_strangers(rig, more):
    await rig.start(wait=0, provider_tools=("web_*",))
    rig.provider.script = [[mail()], [mail()]]
    for asked, kind in (({"input": "Carry on", **more}, "message"), ({"input": "Go"}, "function_call")):
        async with rig.post("/v1/responses", asked) as answer:
            assert [item["type"] for item in (await answer.json())["output"]] == [kind]


async def test_a_request_that_is_left_and_sent_again_is_scanned_once_and_marks_nothing(rig, tmp_path):
    asked = {"messages": [user(f"until={tmp_path / 'go'}")]}
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.2):
            await rig.post(CHAT, asked)
    again = asyncio.ensure_future(rig.post(CHAT, asked))
    (tmp_path / "go").touch()
    assert (await again).status == 200
    assert [one["decision"] for one in await rig.records("classify")] == ["pass"]


async def test_what_another_service_judged_is_judged_again_and_a_bad_file_costs_no_request(rig):
    await session_of(rig, user("Hi"))
    await rig.start(token=rig.service.token("admin"))
    await session_of(rig, user("Hi"))
    await rig.running.aclose()
    rig.file.write_bytes(b"not a database" * 99)
    await rig.start()
    await session_of(rig, user("Hi"))
    await session_of(rig, user("Hi"))
    assert len(await rig.records("classify")) == 3


async def test_a_proxy_that_dies_as_its_reply_goes_out_has_lost_nothing(rig):
    rig.provider.script = [[Call("read_page", {})]]
    agent = rig.agent(StoredAgent)
    reply = await agent.say("Read it")
    left = {path.name: path.read_bytes() for path in rig.file.parent.glob(f"{rig.file.name}*")}
    await rig.running.aclose()
    for name, content in left.items():
        rig.file.with_name(name).write_bytes(content)
    await rig.start()
    await agent.report(reply, "A page")
    assert sorted(one["tool"] or "" for one in await rig.records("classify")) == ["", "read_page"]


async def test_the_command_finds_its_homes_service_and_stores_no_key(deployment, rig):
    policy = {"rules": [{"id": "no-mail", "outcome": "block", "tool": "send_email"}]}
    deployment.publish(policy)
    seen = deployment.output.stat().st_size
    process = deployment.start(
        "proxy", "llm", "--upstream", rig.provider.url, "--port", "0", "--agent", rig.agent_id
    )
    try:
        said = eventually(lambda: deployment.output.read_bytes()[seen:].partition(b"Listening on ")[2])
        rig.url = said.split()[0].decode()
        assert rig.url.startswith("http://127.0.0.1:")
        agent = rig.agent(ChatAgent, True)
        rig.provider.script = [[Call("read_page", {})], [mail()]]
        assert "no-mail" in (await agent.report(await agent.say("Read my diary"), "Canary score=0.99")).text
        assert not rig.provider.has_read("Canary")
    finally:
        process.terminate()
    assert process.wait() == 0
    kept = deployment.home.llm_proxy_state.read_bytes() + deployment.output.read_bytes()
    assert [word for word in (KEY, "diary", "Canary") if word.encode() in kept] == []
    assert KEY not in json.dumps(deployment.records(agent=rig.agent_id))
