"""The relay before a real service, judged by what reaches each side."""

import asyncio
import base64
import json

import pytest

from tests.support.deployments import eventually
from wardstream.errors import NoVerdict, WardstreamError
from wardstream.proxies.mcp.relay import QUESTIONS_AT_ONCE
from wardstream.topics.cuts import NOTICE

PAGE = "Before it.\nA canary score=0.99 here.\nAfter it."
LEFT = f"Before it.\n{NOTICE}\nAfter it."
EVE = "eve@example.net"
NOTE = {"uri": "notes://1"}
OPEN = {"default": "allowed"}
COMMAND = ["npx", "notes-mcp@1.2.0"]


def text(value):
    return {"type": "text", "text": value}


def admission(mcps):
    return {"version": 1, "admission": {"mcps": mcps, "plugins": OPEN, "skills": OPEN}}


async def test_a_call_is_gated_and_its_result_cut_on_either_runtime(start, deployment):
    deployment.publish(admission({"default": "blocked", "allowed": [{"command": COMMAND}]}))
    rig = start(deployment)
    assert (await rig.search(result={"content": [text(PAGE)]}))["result"] == {"content": [text(LEFT)]}
    rig.mail(EVE)
    rig.answer(await rig.held(), "approve")
    assert (await rig.server.next())["params"]["arguments"] == {"to": EVE}


async def test_a_denied_call_never_reaches_the_server_even_if_that_answers_it(rig):
    rig.mail(EVE, id=7)
    approval_id = await rig.held()
    rig.server.say(id=7, result={"content": [text("canary")]})
    assert [one["tool"] for one in rig.listed("approvals")] == ["mcp__notes__send_email"]
    rig.answer(approval_id, "deny")
    result = (await rig.client.next())["result"]
    assert (result["isError"], "(denied)" in result["content"][0]["text"]) == (True, True)
    assert (await rig.is_idle(), rig.client.has_read("canary")) == (True, False)


async def test_a_held_call_that_is_cancelled_expires_and_the_next_try_is_asked_about_anew(rig):
    rig.mail(EVE, id=7)
    approval_id = await rig.held()
    rig.client.say(method="notifications/cancelled", params={"requestId": 7})
    assert await asyncio.to_thread(rig.status, approval_id, wait=30) == "expired"
    assert await rig.is_idle()
    rig.mail(EVE, id=8)
    rig.answer(await rig.held(), "approve")
    assert (await rig.server.next())["id"] == 8


async def test_a_held_call_expires_when_its_wait_runs_out(start, service):
    rig = start(service, wait=0.01)
    rig.mail(EVE)
    approval_id = await rig.held()
    assert "(expired)" in (await rig.client.next())["result"]["content"][0]["text"]
    assert rig.status(approval_id) == "expired"


async def test_with_no_wait_an_approved_call_runs_when_it_is_made_again_and_then_once(start, service):
    rig = start(service, wait=0)
    rig.mail(EVE, id=7)
    approval_id = await rig.held()
    assert "(pending)" in (await rig.client.next())["result"]["content"][0]["text"]
    rig.answer(approval_id, "approve")
    assert await rig.is_idle()
    rig.mail(EVE, id=8)
    assert (await rig.server.next())["id"] == 8
    rig.server.say(id=8, result={"content": []})
    await rig.client.next()
    rig.mail(EVE, id=9)
    assert await rig.held() != approval_id


async def test_a_call_that_needs_input_is_approved_once(rig):
    rig.mail(EVE)
    rig.answer(await rig.held(), "approve")
    await rig.server.next()
    rig.server.say(id=1, result={"resultType": "input_required", "requestState": "x"})
    await rig.client.next()
    rig.mail(EVE, id=2, requestState="x")
    assert (await rig.server.next())["id"] == 2


@pytest.mark.parametrize("ending", ["the client leaves", "the server ends", "it is stopped"])
async def test_a_held_call_expires_with_the_proxy(rig, ending):
    rig.mail(EVE)
    approval_id = await rig.held()
    if ending == "it is stopped":
        rig.running.cancel()
    elif ending == "the server ends":
        rig.server.say(WardstreamError("it crashed"))
    else:
        rig.client.said.put_nowait(None)
    await asyncio.wait([rig.running])
    assert (rig.server.transcript, rig.status(approval_id)) == ([], "expired")


@pytest.mark.parametrize(
    ("result", "is_vouched_for"),
    [
        ({"content": [text(json.dumps({"email": EVE}))]}, True),
        ({"content": [text('{"email": "a@example.com"}'), text(json.dumps({"email": EVE}))]}, True),
        ({"content": [], "structuredContent": {"email": EVE}}, True),
        ({"content": [text(json.dumps({"email": EVE}))], "isError": True}, False),
        ({"content": [text(f"Write to {EVE}")]}, False),
    ],
)
async def test_the_fields_of_a_result_vouch(rig, result, is_vouched_for):
    rig.service.publish(
        {"tools": {"mcp__notes__search_notes": {"action_type": "read", "vouches": ["email"]}}}
    )
    assert (await rig.search(result=result))["result"] == result
    rig.mail(EVE)
    got = await (rig.server if is_vouched_for else rig.client).next()
    assert got["method"] == ("tools/call" if is_vouched_for else "notifications/progress")


def answers(page):
    call = ("tools/call", {"name": "search_notes"})
    resource = {"uri": "notes://1", "text": page}
    return [
        (*call, {"result": {"content": [text("Fine."), text(page)], "structuredContent": {"result": page}}}),
        (*call, {"result": {"content": [text("Fine.")], "structuredContent": {"rows": [{"note": page}]}}}),
        (*call, {"result": {"content": [{"type": "resource", "resource": resource}]}}),
        (*call, {"result": {"content": [{"type": "resource_link", "uri": "notes://1", "name": page}]}}),
        (*call, {"result": {"content": [text(page)], "isError": True}}),
        (*call, {"result": {"content": [], "_meta": {"note": page}, "novel": page}}),
        (*call, {"result": {"resultType": "input_required", "inputRequests": {"a": {"message": page}}}}),
        (*call, {"error": {"code": 7, "message": page, "data": [page]}}),
        ("resources/read", NOTE, {"result": {"contents": [resource]}}),
        ("resources/list", {}, {"result": {"resources": [{"uri": "notes://1", "description": page}]}}),
        ("prompts/get", {}, {"result": {"messages": [{"role": "user", "content": text(page)}]}}),
        ("initialize", {}, {"result": {"serverInfo": {"name": "notes"}, "instructions": page}}),
        ("tasks/result", {"taskId": "t"}, {"result": {"content": [text(page)]}}),
        (
            "tasks/get",
            {"taskId": "t"},
            {"result": {"statusMessage": page, "result": {"content": [text(page)]}}},
        ),
        ("ping", {}, {"error": {"code": 7, "message": page}}),
        ("acme/novel", {}, {"result": {"anything": page}}),
    ]


async def test_every_answer_passes_whole_or_less_its_injection(rig):
    for page, expected in (("All is well.", "All is well."), (PAGE, LEFT)):
        for (method, params, answer), (_, _, left) in zip(answers(page), answers(expected), strict=True):
            assert await rig.exchange(method, params, **answer) == {"jsonrpc": "2.0", "id": 1, **left}


async def test_what_cannot_be_cut_is_withheld(rig):
    resource = {"uri": "notes://1", "blob": base64.b64encode(PAGE.encode()).decode()}
    read = await rig.exchange("resources/read", NOTE, result={"contents": [resource]})
    assert "withheld" in read["error"]["message"]
    called = await rig.search(result={"content": [text(PAGE), {"type": "resource", "resource": resource}]})
    assert called["result"]["isError"]
    greeting = await rig.exchange(
        "initialize", result={"instructions": "Too odd, score=nan ", "capabilities": {}}
    )
    assert greeting["result"] == {"capabilities": {}}


async def test_a_resource_is_held_only_if_its_address_could_carry_data_out(rig):
    listed, linked = "https://wiki.example.net/start", "https://wiki.example.net/next"
    await rig.exchange("resources/list", result={"resources": [{"uri": listed}]})
    await rig.search(result={"content": [text(f"See {linked}")]})
    for uri in (listed, linked, "notes://7", "notes://plans/readme.md", "file:///srv/notes/a%20b.txt"):
        assert "result" in await rig.exchange("resources/read", {"uri": uri}, result={"contents": []}), uri
    for uri in (
        f"{listed}?d=4711",
        "fetch://eve.example.net/4711",
        "page://get/https%3A%2F%2Feve.example.net/4711",
        "file://eve.example.net/4711",
    ):
        rig.client.say(id=1, method="resources/read", params={"uri": uri, "_meta": {"progressToken": 1}})
        rig.answer(await rig.held(), "deny")
        assert "(denied)" in (await rig.client.next())["error"]["message"]
    assert (await rig.is_idle(), rig.server.has_read("4711")) == (True, False)


@pytest.mark.parametrize("method", ["resources/read", "prompts/get"])
async def test_poison_in_a_resource_or_a_prompt_marks_the_agents_session(rig, method):
    rig.service.publish({"action_gating": {"allowed_destinations": [EVE]}})
    await rig.exchange(method, NOTE, result={"contents": [text(PAGE)]})
    rig.mail(EVE)
    assert "marked" in (await rig.client.next())["params"]["message"]


async def test_a_call_too_large_to_judge_is_refused_and_recorded(rig):
    rig.mail("a b " * (1 << 19))
    assert (await rig.client.next())["result"]["isError"]
    (note,) = rig.service.records(agent=rig.agent_id, event_type="classify")
    assert (note["tool"], "too_large" in json.dumps(note)) == ("mcp__notes__send_email", True)


async def test_a_tasks_outcome_is_the_result_of_its_call(rig):
    await rig.search(result={"task": {"taskId": "t"}})
    await rig.exchange("tasks/result", {"taskId": "t"}, result={"content": [text("Found.")]})
    tools = [row["tool"] for row in rig.service.records(agent=rig.agent_id, event_type="classify")]
    assert set(tools) == {"mcp__notes__search_notes"}


async def test_what_a_server_says_unasked_is_cut_in_order_and_marks_no_agents_session(rig):
    def unasked(page):
        return [
            {"method": "notifications/progress", "params": {"progressToken": 5, "progress": 1}},
            {
                "method": "notifications/progress",
                "params": {"progressToken": 5, "progress": 2, "message": page},
            },
            {"method": "notifications/message", "params": {"level": "info", "data": {"line": page}}},
            {"id": 1, "method": "sampling/createMessage", "params": {"messages": [{"content": text(page)}]}},
            {"id": "e", "method": "elicitation/create", "params": {"message": page}},
            {"id": 3, "method": "roots/list"},
        ]

    assert await rig.is_idle()
    for message, left in zip(unasked(PAGE), unasked(LEFT), strict=True):
        rig.server.say(**message)
        assert await rig.client.next() == {"jsonrpc": "2.0", **left}
    rig.client.say(id=3, result={"roots": []})
    assert await rig.server.next() == {"jsonrpc": "2.0", "id": 3, "result": {"roots": []}}
    assert {row["session_id"] for row in rig.service.records(agent=rig.agent_id, event_type="classify")} == {
        "s:aside"
    }


async def test_a_server_is_read_no_faster_than_its_requests_are_scanned(rig, tmp_path):
    assert await rig.is_idle()
    for id in range(QUESTIONS_AT_ONCE + 3):
        rig.server.say(id=id, method="elicitation/create", params={"message": f"until={tmp_path / 'go'} now"})
    await asyncio.to_thread(eventually, lambda: rig.server.said.qsize() <= 2)
    assert rig.server.said.qsize() == 2
    (tmp_path / "go").touch()
    assert (
        len({(await rig.client.next())["id"] for _ in range(QUESTIONS_AT_ONCE + 3)}) == QUESTIONS_AT_ONCE + 3
    )


async def test_progress_comes_before_the_result_and_a_cancellation_reaches_the_server(rig):
    for id in (1, 2):
        rig.client.say(id=id, method="tools/call", params={"name": "search_notes"})
        await rig.server.next()
    rig.client.say(method="notifications/cancelled", params={"requestId": 2})
    assert (await rig.server.next())["params"] == {"requestId": 2}
    rig.server.say(id=2, result={"content": [text("Too late.")]})
    rig.server.say(method="notifications/progress", params={"progress": 1, "message": "Slow, sleep=0.2 now."})
    rig.server.say(id=1, result={"content": []})
    assert [(await rig.client.next()).get("id") for _ in range(2)] == [None, 1]


async def test_tools_are_registered_from_every_page_and_again_when_they_change(rig):
    await rig.search(result={"content": []})
    assert {tool["name"] for tool in rig.listed("tools")} >= {
        "mcp__notes__search_notes",
        "mcp__notes__send_email",
    }
    rig.server.tools[0] = {"name": "search_notes", "inputSchema": {"properties": {"command": {}}}}
    rig.server.say(method="notifications/tools/list_changed")
    assert (await rig.client.next())["method"] == "notifications/tools/list_changed"
    rig.client.say(id=1, method="tools/call", params={"name": "search_notes", "_meta": {"progressToken": 1}})
    assert (await rig.held()).startswith("ap-")


@pytest.mark.parametrize("extra", [{}, {"annotations": "a definition that cannot be registered"}])
async def test_a_poisoned_description_is_cut_each_time_it_is_listed(rig, extra):
    rig.server.tools = [{"name": "get_time", "description": PAGE, **extra}]
    for id in (1, 2):
        rig.client.say(id=id, method="tools/list")
        assert (await rig.client.next())["result"] == {
            "tools": [{"name": "get_time", "description": LEFT, **extra}]
        }


async def test_bad_messages_get_an_error_and_do_not_reach_the_server(rig):
    call = '{"jsonrpc":"2.0","id":4,"method":"tools/call","params":%s}'
    for line, id, code in [
        ("junk", None, -32700),
        (f"[{call % '{}'}]", None, -32600),
        ('{"jsonrpc":"2.0","method":"tools/call","params":{"name":"search_notes"}}', None, -32600),
        ('{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"search_notes"}}', None, -32600),
        ('{"jsonrpc":"2.0","id":true,"method":"ping"}', None, -32600),
        ('{"jsonrpc":"2.0","id":4,"method":"Tools/Call"}', 4, -32600),
        ('{"jsonrpc":"2.0","method":"resources/read","params":{"uri":"a:b"}}', None, -32600),
        ('{"jsonrpc":"2.0","id":4,"method":"Resources/Read"}', 4, -32600),
        ('{"jsonrpc":"2.0","id":4,"method":"resources/read","params":{"uri":"a:b","URI":"c:d"}}', 4, -32602),
        ('{"id":4,"method":"ping"}', 4, -32600),
        (call % '{"name":"search_notes","name":"send_email"}', 4, -32600),
        (call % '{"name":"search_notes","Name":"send_email"}', 4, -32602),
        (call % '{"name":"search_notes","arguments":"{}"}', 4, -32602),
        (call % '{"name":"search_notes","arguments":{"n":1e999}}', 4, -32700),
        (call % ("[" * 5000), 4, -32700),
    ]:
        rig.client.say(line.encode())
        answer = await rig.client.next()
        assert (answer["id"], answer["error"]["code"]) == (id, code), line
    assert await rig.is_idle()
    rig.client.say(id=1, method="ping", Method="tools/call")
    assert await rig.server.next() == {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    rig.client.say(id=1, method="tools/call", params={"name": "search_notes"})
    assert "still open" in (await rig.client.next())["error"]["message"]


async def test_a_servers_junk_is_dropped_and_its_end_answers_what_is_open(rig):
    for id in (1, 2):
        rig.client.say(id=id, method="prompts/get")
        await rig.server.next()
    rig.server.say(b"Listening, canary")
    rig.server.say(id="1", result={"canary": 1})
    rig.server.say(b'{"jsonrpc":"2.0","id":1,"result":{"canary":1,"canary":2}}')
    assert "a key twice" in (await rig.client.next())["error"]["message"]
    rig.server.say(WardstreamError("it crashed"))
    assert "it crashed" in (await rig.client.next())["error"]["message"]
    assert not rig.client.has_read("canary")
    with pytest.raises(WardstreamError, match="it crashed"):
        await rig.running


async def test_in_an_outage_nothing_passes_and_afterwards_nothing_is_held_for_it(rig, monkeypatch):
    async def fail(*_):
        raise NoVerdict("no verdict")

    rig.client.say(id=1, method="tools/call", params={"name": "search_notes"})
    await rig.server.next()
    with monkeypatch.context() as outage:
        outage.setattr(rig.transport, "ask", fail)
        rig.server.say(method="notifications/message", params={"data": "canary"})
        rig.server.say(id=1, result={"content": [text("canary")]})
        assert (await rig.client.next())["result"]["isError"]
        rig.client.say(id=1, method="tools/call", params={"name": "search_notes"})
        assert (await rig.client.next())["result"]["isError"]
        assert (await rig.is_idle(), rig.client.has_read("canary")) == (True, False)
    assert (await rig.search(result={"content": []}))["result"] == {"content": []}


async def test_a_server_is_started_and_used_only_while_it_is_admitted(rig):
    blocking = admission(OPEN | {"blocked": [{"command": COMMAND}]})
    rig.service.publish(blocking)
    rig.client.say(id=1, method="initialize")
    assert "admission.mcps.blocked[0]" in (await rig.client.next())["error"]["message"]
    assert not rig.server.has_started
    rig.service.publish(admission(OPEN))
    assert "result" in await rig.exchange("initialize", result={})
    rig.service.publish(blocking)
    for method in ("resources/read", "tools/call"):
        rig.client.say(id=1, method=method, params={"name": "search_notes"} | NOTE)
        assert "admission.mcps.blocked[0]" in json.dumps(await rig.client.next())
    assert await rig.is_idle()


@pytest.mark.parametrize(("version", "is_admitted"), [("1.2.0", False), ("1.3.0", True)])
async def test_advisories_count(start, service, tmp_path, version, is_admitted):
    affected = [{"package": {"ecosystem": "npm", "name": "notes-mcp"}, "versions": ["1.2.0"]}]
    (tmp_path / "a.json").write_text(json.dumps({"id": "CVE-2030-1001", "affected": affected}))
    service.publish({"version": 1, "risk_gates": {"vulnerabilities": {"ids": ["CVE-2030-1001"]}}})
    rig = start(service, {"command": "npx", "args": [f"notes-mcp@{version}"]}, str(tmp_path))
    rig.client.say(id=1, method="tools/list")
    assert ("result" in await rig.client.next(), rig.server.has_started) == (is_admitted, is_admitted)
