"""Each API's odd corners, with no service: a judge here refuses any call that mentions "wrong"."""

import asyncio
import copy
import json
import random
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.provider import FORMS, Call, as_event, chat_chunk, chat_reply, messages_events, responses_events
from wardstream.errors import Refusal
from wardstream.proxies.llm.apis.base import Refused
from wardstream.proxies.llm.routes import CHAT, MESSAGES, RESPONSES
from wardstream.proxies.llm.sse import events_in
from wardstream.topics.cuts import NOTICE

APIS = dict(zip(FORMS, (CHAT, RESPONSES, MESSAGES), strict=True))
CALL = re.compile('"type": "(function_call|tool_use)"')


class Judge:
    def __init__(self):
        self.calls, self.stored = [], []

    async def notices(self, calls):
        self.calls += calls
        return [
            "Stopped." if "wrong" in str(call.arguments) or call.arguments is None else None for call in calls
        ]

    def note_streamed(self, place, text):
        pass

    def note_stored(self, stored_as):
        self.stored.append(stored_as)


async def each(items):
    for item in items:
        yield item


async def relayed(api, events, judge=None):
    stream = api.judge_stream({}, events_in(each(map(as_event, events))), judge or Judge())
    return [json.loads(event.data) async for event in stream if event.data not in (None, b"[DONE]")]


@given(
    st.lists(st.text("ab: \u2028", min_size=1), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r", "\r\n"]),
    st.lists(st.integers(0, 80)),
)
def test_events_are_the_same_however_the_bytes_are_divided(texts, line_end, cuts):
    data = (
        ("\ufeff" + "".join(f"event: e\ndata: {text}\ndata:z\n\n" for text in texts))
        .replace("\n", line_end)
        .encode()
    )
    places = [0, *sorted(cuts), len(data) + 80]

    async def read():
        chunks = each(data[places[at] : places[at + 1]] for at in range(len(places) - 1))
        return [event.encoded().decode() async for event in events_in(chunks)]

    assert asyncio.run(read()) == [f"event: e\ndata: {text}\ndata: z\n\n" for text in texts]


def damaged(value, chance):
    """With one value, at any depth, replaced or removed."""
    value = copy.deepcopy(value)
    holder = value
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list)) or chance.random() < 0.15:
            break
        holder = holder[key]
    if chance.random() < 0.3:
        del holder[key]
    else:
        holder[key] = chance.choice(
            [None, 0, 1, -1, 1.5, True, "", "x", [], [[]], [{}], ["x"], {}, {"a": []}]
        )
    return value


@pytest.mark.parametrize("path", FORMS)
async def test_a_damaged_stream_is_refused_or_judged_and_never_lets_a_refused_call_out(path):
    chance = random.Random(1)
    events = [*FORMS[path][1](["Hi.", Call("a", '"wrong"'), Call("b", "{}"), "Bye."])]
    outcomes = set()
    for _ in range(400):
        changed = damaged(events, chance)
        if chance.random() < 0.3:
            changed.insert(chance.randrange(len(changed)), changed.pop(chance.randrange(len(changed))))
        try:
            passed = await relayed(APIS[path], [one for one in changed if isinstance(one, dict | str)])
        except Refusal:
            outcomes.add("refused")
            continue
        outcomes.add("judged")
        # What has lost its type is no call to any client.
        has_each_call = len(CALL.findall(json.dumps(changed))) == len(CALL.findall(json.dumps(events)))
        assert "wrong" not in json.dumps(passed) or not has_each_call, changed
    assert outcomes == {"refused", "judged"}


REQUESTS = {
    CHAT: {
        "tools": [{"type": "custom", "custom": {"name": "run"}}],
        "functions": [{"name": "look"}],
        "messages": [
            {
                "role": "user",
                "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {}}],
            },
            {"role": "assistant", "tool_calls": [{"id": "c", "custom": {"name": "run", "input": "x"}}]},
            {"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "Ran"}]},
            {"role": "assistant", "function_call": {"name": "look", "arguments": "{}"}},
            {"role": "function", "name": "look", "content": "Seen"},
        ],
    },
    RESPONSES: {
        "tools": [
            {"type": "shell"},
            {"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "look"}]},
        ],
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}},
            {"type": "function_call", "call_id": "d", "namespace": "crm", "name": "look", "arguments": "{}"},
            {
                "type": "shell_call_output",
                "call_id": "c",
                "output": [{"stdout": "Ran", "stderr": "", "outcome": {}}],
            },
            {"type": "function_call_output", "call_id": "d", "output": "Seen"},
        ],
    },
    MESSAGES: {
        "tools": [{"type": "bash_20250124", "name": "bash"}, {"name": "look", "input_schema": {}}],
        "messages": [
            {"role": "user", "content": "Hi"},
            {
                "role": "assistant",
                "content": [
                    {"type": "tool_use", "id": "c", "name": "bash"},
                    {"type": "tool_use", "id": "d", "name": "look"},
                ],
            },
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "Ran"}]},
                    {"type": "tool_result", "tool_use_id": "d", "content": "Seen"},
                ],
            },
        ],
    },
}


@pytest.mark.parametrize("api", REQUESTS)
def test_each_kind_of_tool_and_result_is_read(api):
    turn = api.read(REQUESTS[api])
    first, second = (tool["name"] for tool in turn.tools)
    read = [(one.origin and one.origin.tool, one.text()) for one in turn.passages]
    assert (read, turn.provider_tools) == ([(None, "Hi"), (first, "Ran"), (second, "Seen")], [])


@pytest.mark.parametrize("api", REQUESTS)
def test_a_damaged_request_is_read_or_refused(api):
    chance, read = random.Random(2), 0
    for _ in range(1000):
        request = damaged(REQUESTS[api], chance)
        with suppress(Refusal):
            for passage in api.read(request).passages:
                passage.text()
                passage.withhold("Withheld.", api.text_type)
            api.mend(request, [Refused("function_call", "e", "Stopped.")])
            read += 1
    assert 0 < read < 1000


def test_an_error_and_a_document_vouch_for_nothing_and_can_be_taken_out():
    def document():
        return {"type": "document", "source": {"type": "text", "data": "Canary"}}

    said = {"type": "text", "text": 'A "b". Canary.', "cache_control": {"type": "ephemeral"}}
    result = {"type": "tool_result", "tool_use_id": "c", "is_error": True, "content": [said, document()]}
    request = {"messages": [{"role": "user", "content": [result, document()]}]}
    error, attached, users = MESSAGES.read(request).passages
    assert json.loads(error.text()) == {"error": said["text"]}
    assert all(one.origin and one.text().startswith("Attachments.") for one in (attached, users))
    del said["cache_control"]
    assert MESSAGES.read(request).passages[0].digest == error.digest

    start = error.text().index("Canary")
    assert error.cut([(start, start + 7)])
    assert said["text"] == f'A "b". {NOTICE}'
    for passage in (attached, users):
        assert not passage.cut([(0, 99)])
        passage.withhold("Withheld.", "text")
    assert "Canary" not in json.dumps(request)


async def test_each_choice_is_judged_and_so_are_legacy_and_custom_calls():
    custom = {"id": "c", "type": "custom", "custom": {"name": "run", "input": "wrong"}}
    messages = [
        {"function_call": {"name": "a", "arguments": '"wrong"'}},
        {"function_call": {"name": "a", "arguments": "{}"}},
        {"tool_calls": [custom]},
    ]
    endings = ["function_call", "function_call", "tool_calls"]
    choices = [
        {"message": copy.deepcopy(one), "finish_reason": end}
        for one, end in zip(messages, endings, strict=True)
    ]
    assert await CHAT.judge_reply({}, chat_reply([]) | {"choices": choices}, judge := Judge())
    stopped = {"message": {"content": "Stopped."}, "finish_reason": "stop"}
    assert choices == [stopped, {"message": messages[1], "finish_reason": "function_call"}, stopped]
    assert judge.calls[2].arguments == {"input": "wrong"}

    chunks = [chat_chunk(one, None, index) for index, one in enumerate(messages)]
    chunks += [chat_chunk({}, end, index) for index, end in enumerate(endings)]
    passed = [chunk["choices"][0] for chunk in await relayed(CHAT, chunks)]
    assert [(one["index"], one["delta"] or one["finish_reason"]) for one in passed[-6:]] == [
        *[(0, {"content": "Stopped."}), (0, "stop")],
        *[(1, messages[1]), (1, "function_call")],
        *[(2, {"content": "Stopped."}), (2, "stop")],
    ]


async def test_calls_that_share_an_index_or_go_on_after_the_end_are_judged_whole():
    def piece(call_id, arguments, **more):
        function = {"name": "a", "arguments": arguments}
        return chat_chunk({"tool_calls": [{"id": call_id, "function": function, **more}]})

    chunks = [
        piece("c", "{}", signature="s"),
        piece("d", '"wr'),
        chat_chunk({}, "tool_calls"),
        piece("d", 'ong"'),
    ]
    passed = await relayed(CHAT, [*chunks, "[DONE]", piece("e", "{}")])
    calls = [call for chunk in passed for call in chunk["choices"][0]["delta"].get("tool_calls", ())]
    assert calls == [{"index": 0, "id": "c", "function": {"name": "a", "arguments": "{}"}, "signature": "s"}]


async def test_thinking_passes_as_it_is_and_notices_stand_before_calls():
    events = [*messages_events(["Hm.", Call("a", {}), Call("b", {"x": "wrong"})])]
    events[1]["content_block"] = {"type": "thinking", "thinking": "", "signature": ""}
    events[2]["delta"] = {"type": "signature_delta", "signature": "c2ln"}
    passed = await relayed(MESSAGES, events)
    assert passed[:4] == events[:4]
    starts = [(one["index"], one["content_block"]["type"]) for one in passed if "content_block" in one]
    assert starts == [(0, "thinking"), (1, "text"), (2, "tool_use")]


async def test_a_call_in_a_streams_first_or_last_event_is_judged():
    start, *rest = messages_events([])
    start["message"]["content"] = [{"type": "tool_use", "id": "c", "name": "a", "input": {"x": "wrong"}}]
    assert "wrong" not in json.dumps(await relayed(MESSAGES, [start, *rest]))

    events = [*responses_events([Call("a", {})])]
    await relayed(RESPONSES, events, judge := Judge())
    assert len(judge.calls) == 1
    events[-1] = json.loads(json.dumps(events[-1]).replace('"{}"', '"wrong"'))
    assert "wrong" not in json.dumps(await relayed(RESPONSES, events))


async def test_the_calls_of_built_in_tools_are_judged_unless_the_provider_has_run_them():
    output = [
        {
            "type": "local_shell_call",
            "call_id": "a",
            "action": {"type": "exec", "command": ["rm", "a b"], "env": {}},
        },
        {"type": "shell_call", "call_id": "b", "action": {"commands": ["cd x", "ls"], "timeout_ms": None}},
        {"type": "apply_patch_call", "call_id": "c", "operation": {"type": "delete_file", "path": "x"}},
        {"type": "mcp_approval_request", "id": "d", "server_label": "s", "name": "t", "arguments": "{}"},
        {"type": "novel_call", "call_id": "e", "what": 1},
        {"type": "web_search_call", "id": "f"},
    ]
    assert not await RESPONSES.judge_reply({}, {"output": output}, judge := Judge())
    assert [call[1:] for call in judge.calls] == [
        ("a", "local_shell", {"command": "rm 'a b'"}),
        ("b", "shell", {"command": "cd x\nls"}),
        ("c", "apply_patch", {"type": "delete_file", "path": "x"}),
        ("d", "mcp__s__t", "{}"),
        ("e", "novel", {"what": 1}),
    ]


async def test_history_with_a_notice_is_made_valid_to_the_provider():
    reply = {"output": [{"type": "reasoning", "id": "rs_1"}, {"type": "custom_tool_call", "input": "wrong"}]}
    await RESPONSES.judge_reply({}, reply, Judge())
    assert RESPONSES.mend(request := {"input": reply["output"]}, [])
    assert [(item["type"], item.get("id")) for item in request["input"]] == [("message", None)]

    request = {"thread": {"type": "continue", "previous_message_id": "m"}, "messages": []}
    await MESSAGES.judge_reply(request, {"id": "n"}, judge := Judge())
    assert (MESSAGES.read(request).continues, judge.stored) == ("m", ["n"])
    assert MESSAGES.mend(request, [Refused("tool_use", "c", "Stopped.")])
    assert request["messages"][0]["content"][0]["tool_use_id"] == "c"
