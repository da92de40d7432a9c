"""What is forwarded, what is refused, and in which words."""

import asyncio
import gzip
import json
import zlib

import pytest
from aiohttp import web
from click.testing import CliRunner
from yarl import URL

from devtools.provider import FORMS, Call, as_event, chat_reply
from wardstream.cli.commands.proxy import proxy
from wardstream.proxies.llm import bodies

try:
    from compression import zstd
except ImportError:
    from backports import zstd

CHAT, RESPONSES, MESSAGES = FORMS
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


async def refusal(answer):
    body = await answer.json()
    assert (body.get("type") == "error") == ("/v1/messages" in answer.url.path)
    assert body["error"]["type"]
    assert body["error"]["message"].startswith("wardstream: ")
    return answer.status


@pytest.mark.parametrize("path", FORMS)
async def test_a_turn_with_nothing_to_stop_passes_byte_for_byte(rig, path):
    sent = b'{ "novel": 1.10, "messages": [{"role": "user", "content": "H\xc3\xa9", "x": 1}], "input": "Hi"}'
    whole, events = FORMS[path]
    given = json.dumps(whole([Call("read_page", {})]) | {"novel": [1]}, indent=1).encode()
    stream = b": hello\n\n" + b"".join(map(as_event, events(["One", "Two"])))
    rig.provider.script = [
        web.Response(body=given, content_type="application/json", headers={"Set-Cookie": "a=b"}),
        web.Response(body=stream, content_type="text/event-stream"),
    ]
    for expected in (given, stream):
        async with rig.http.post(URL(f"{rig.url}{path}?beta=a%2Fb", encoded=True), data=sent) as answer:
            assert await answer.read() == expected
    assert [(one.path, one.body) for one in rig.provider.asked] == [(f"{path}?beta=a%2Fb", sent)] * 2
    assert "Cookie" not in rig.provider.asked[1].headers


async def test_only_routes_that_run_no_tool_are_forwarded_unjudged(rig):
    for route in [
        "POST /v1/batches",
        "POST /v1/messages/batches",
        "GET /v1/messages/batches/b/results",
        "POST /v1/threads/t/runs",
        "POST /v1/threads/t/messages",
        "GET /v1/realtime",
        "GET /v1/responses",
        "GET /v1/responses/resp_1",
        "GET /v1/chat/completions/c",
        "GET /v1/files/f/content",
        "POST /v1/conversations/c/items",
        "POST /v1/chat/completions/",
        "POST /v1/chat%2Fcompletions",
        "GET /v1/models/../responses/resp_1",
        "POST /v1beta/models/m:generateContent",
    ]:
        method, path = route.split()
        async with rig.http.request(method, URL(rig.url + path, encoded=True), json=HELLO) as answer:
            assert await refusal(answer) == 403, route
    assert await refusal(await rig.post("/v1/conversations", {"items": HELLO["messages"]})) == 403
    assert rig.provider.asked == []

    for route in [
        "GET /v1/models",
        "POST /v1/embeddings",
        "POST /v1/messages/count_tokens",
        "POST /v1/conversations",
    ]:
        method, path = route.split()
        rig.provider.script = [{"route": route}]
        async with rig.http.request(method, rig.url + path) as answer:
            assert await answer.json() == {"route": route}


async def test_a_tool_that_the_provider_runs_is_refused(rig):
    added = {"type": "tool_addition", "tool": {"definition": {"type": "web_fetch_20250910"}}}
    for path, asked in [
        (CHAT, {"web_search_options": {}}),
        (RESPONSES, {"tools": [{"type": "mcp", "server_label": "x"}]}),
        (RESPONSES, {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}),
        (RESPONSES, {"tools": [{"type": "never_heard_of"}]}),
        (RESPONSES, {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]}),
        (
            RESPONSES,
            {
                "input": [
                    {"type": "configuration_update", "tools": {"add": [{"definition": {"type": "mcp"}}]}}
                ]
            },
        ),
        (RESPONSES, {"prompt": {"id": "pmpt_1"}}),
        (MESSAGES, {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]}),
        (MESSAGES, {"mcp_servers": [{"name": "x"}]}),
        (MESSAGES, {"messages": [{"role": "system", "content": [added]}]}),
    ]:
        answer = await rig.post(path, asked)
        assert await refusal(answer) == 403, asked
        assert "--allow-provider-tool" in await answer.text()
    assert await refusal(await rig.post(RESPONSES, {"background": True})) == 400
    assert rig.provider.asked == []


@pytest.mark.parametrize("path", FORMS)
async def test_bad_input_gets_an_error_in_its_own_protocol(rig, path, monkeypatch):
    monkeypatch.setattr(bodies, "BODY_SIZE", 300_000)
    for status, data, headers in [
        (400, b"", {}),
        (400, b"[]", {}),
        (400, b"\xff", {}),
        (400, b'{"messages": [], "messages": []}', {}),
        (400, b'{"messages": [1], "input": [1]}', {}),
        (413, b'{"a":' + b"[" * 100_000, {}),
        (413, b" " * 300_001, {}),
        (413, gzip.compress(b" " * 10_000_000), {"Content-Encoding": "gzip"}),
        (400, b"{}", {"Content-Encoding": "gzip"}),
        (400, b"{}", {"Content-Encoding": "br"}),
        (400, b"{}", {"X-Wardstream-Chanel": "public_group"}),
        (400, b"{}", {"X-Wardstream-Sender": ""}),
        (400, b"{}", {"X-Wardstream-Caller": "ann"}),
        (400, b"{}", {"X-Wardstream-Session": "s" * 513}),
        (400, json.dumps(HELLO | {"input": "Hi"}), {"X-Wardstream-Channel": "public_group"}),
        (403, b"{}", {"Origin": "https://page.example"}),
        (403, b"{}", {"Sec-Fetch-Site": "cross-site"}),
        (403, b"{}", {"Host": f"page.example:{rig.port}"}),
    ]:
        assert await refusal(await rig.post(path, data=data, headers=headers)) == status, (data[:40], headers)
    assert rig.provider.asked == []


@pytest.mark.parametrize(("name", "pack"), [("gzip", gzip), ("deflate", zlib), ("zstd", zstd)])
async def test_compressed_bodies_are_judged_in_both_directions(rig, name, pack):
    reply = json.dumps(chat_reply([Call("send_email", {"to": "x@rival.example"})])).encode()
    rig.provider.script = [web.Response(body=pack.compress(reply), headers={"Content-Encoding": name})]
    asked = json.dumps({"messages": [{"role": "tool", "content": "Canary score=0.99"}]}).encode()
    async with rig.post(CHAT, data=pack.compress(asked), headers={"Content-Encoding": name}) as answer:
        assert "tool_calls" not in json.loads(await answer.read())["choices"][0]["message"]
    assert "Canary" not in rig.provider.last["messages"][0]["content"]


async def test_an_answer_that_cannot_be_judged_is_not_passed_on(rig):
    async def cut_short(request):
        await web.StreamResponse(headers={"Content-Length": "99"}).prepare(request)
        request.transport.close()
        await asyncio.Event().wait()

    twice = '{"content": [{"type": "tool_use", "name": "send_email", "input": {"to": "a", "to": "b"}}]}'
    rig.provider.script = [
        web.Response(text="<html>"),
        web.Response(text=twice),
        {"content": {"type": "tool_use"}},
        [Call("read_page", {})] * 257,
        web.Response(status=307, headers={"Location": f"{rig.provider.url}{MESSAGES}"}),
        cut_short,
    ]
    while rig.provider.script:
        assert await refusal(await rig.post(MESSAGES, HELLO)) == 502
    rig.provider.script = [web.Response(text="<html>")]
    assert (await (await rig.post(MESSAGES, {"stream": True})).text()).startswith("event: error")
    await rig.provider.__aexit__()
    assert await refusal(await rig.post(MESSAGES, HELLO)) == 502


async def test_the_proxys_bad_token_is_not_taken_for_the_providers_key(rig):
    await rig.start(token="wst_made_up")
    assert await refusal(await rig.post(CHAT, HELLO)) == 503


@pytest.mark.parametrize(
    "flags",
    [
        "--upstream api.example",
        "--upstream https://user:hunter2@api.example",
        "--upstream https://api.example?key=hunter2",
        "--caller ann",
        "--wait nan",
        "--sender=",
        "--host=",
    ],
)
def test_a_bad_flag_is_named_at_once(flags):
    ended = CliRunner().invoke(
        proxy, ["llm", "--port", "0", "--upstream", "http://127.0.0.1", *flags.split()]
    )
    assert ended.exit_code == 2
    assert flags.split()[0].rstrip("=") in ended.output
    assert "hunter2" not in ended.output
