"""A model that plays a script behind Chat Completions, Responses and Messages, for tests and benchmarks."""

import asyncio
import json
import uuid
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Self

from aiohttp import web

PIECE = 7
"""Characters of a call's arguments in each event."""


@dataclass
class Call:
    name: str
    arguments: dict | str
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:12]}")

    @property
    def written(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)

    @property
    def pieces(self) -> list[str]:
        return [self.written[at : at + PIECE] for at in range(0, len(self.written), PIECE)]


Parts = list[str | Call]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@dataclass
class Asked:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes


def _has_calls(parts: Parts) -> bool:
    return any(isinstance(part, Call) for part in parts)


def chat_reply(parts: Parts) -> dict:
    text = "".join(part for part in parts if isinstance(part, str))
    message = {"role": "assistant", "content": text or None}
    if _has_calls(parts):
        message["tool_calls"] = [
            {"id": part.id, "type": "function", "function": {"name": part.name, "arguments": part.written}}
            for part in parts
            if isinstance(part, Call)
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if _has_calls(parts) else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}
    about = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "scripted"}
    return about | {"choices": [choice], "usage": usage}


def chat_chunk(delta: dict, finish_reason: str | None = None, index: int = 0) -> dict:
    about = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    return about | {"choices": [{"index": index, "delta": delta, "finish_reason": finish_reason}]}


def chat_events(parts: Parts) -> Iterator[dict | str]:
    yield chat_chunk({"role": "assistant"})
    index = 0
    for part in parts:
        if isinstance(part, str):
            yield chat_chunk({"content": part})
            continue
        function = {"name": part.name, "arguments": ""}
        yield chat_chunk(
            {"tool_calls": [{"index": index, "id": part.id, "type": "function", "function": function}]}
        )
        for piece in part.pieces:
            yield chat_chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        index += 1
    whole = chat_reply(parts)
    yield chat_chunk({}, whole["choices"][0]["finish_reason"])
    yield chat_chunk({}) | {"choices": [], "usage": whole["usage"]}
    yield "[DONE]"


def responses_reply(parts: Parts) -> dict:
    def item(part: str | Call) -> dict:
        if isinstance(part, Call):
            call = {"call_id": part.id, "name": part.name, "arguments": part.written}
            return {"type": "function_call", "id": f"fc_{part.id}", "status": "completed", **call}
        content = [{"type": "output_text", "text": part, "annotations": []}]
        ids = {"type": "message", "id": f"msg_{uuid.uuid4().hex}"}
        return ids | {"role": "assistant", "status": "completed", "content": content}

    about = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "created_at": 1, "model": "scripted"}
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return about | settings | {"status": "completed", "output": [*map(item, parts)]}


def responses_events(parts: Parts) -> Iterator[dict]:
    whole = responses_reply(parts)
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": []}}]
    for index, (part, item) in enumerate(zip(parts, whole["output"], strict=True)):
        if isinstance(part, Call):
            empty = {"arguments": ""}
            middle = [{"type": "response.function_call_arguments.delta", "delta": one} for one in part.pieces]
            middle.append({"type": "response.function_call_arguments.done", "arguments": part.written})
        else:
            empty, (content,) = {"content": []}, item["content"]
            steps = [
                {"type": "response.content_part.added", "part": content | {"text": ""}},
                {"type": "response.output_text.delta", "delta": part, "logprobs": []},
                {"type": "response.output_text.done", "text": part, "logprobs": []},
                {"type": "response.content_part.done", "part": content},
            ]
            middle = [step | {"content_index": 0} for step in steps]
        own = [
            {"type": "response.output_item.added", "item": item | empty | {"status": "in_progress"}},
            *(one | {"item_id": item["id"]} for one in middle),
            {"type": "response.output_item.done", "item": item},
        ]
        events += [one | {"output_index": index} for one in own]
    events.append({"type": "response.completed", "response": whole})
    return (event | {"sequence_number": number} for number, event in enumerate(events))


def _message(content: list[dict], stop_reason: str | None) -> dict:
    about = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    usage = {"input_tokens": 1, "output_tokens": 2}
    return about | {"content": content, "stop_reason": stop_reason, "stop_sequence": None, "usage": usage}


def messages_reply(parts: Parts) -> dict:
    content = [
        {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
        if isinstance(part, Call)
        else {"type": "text", "text": part}
        for part in parts
    ]
    return _message(content, "tool_use" if _has_calls(parts) else "end_turn")


def messages_events(parts: Parts) -> Iterator[dict]:
    yield {"type": "message_start", "message": _message([], None)}
    for index, part in enumerate(parts):
        if isinstance(part, Call):
            block = {"type": "tool_use", "id": part.id, "name": part.name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in part.pieces]
        else:
            block, deltas = {"type": "text", "text": ""}, [{"type": "text_delta", "text": part}]
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": "tool_use" if _has_calls(parts) else "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 2}}
    yield {"type": "message_stop"}


FORMS = {
    "/v1/chat/completions": (chat_reply, chat_events),
    "/v1/responses": (responses_reply, responses_events),
    "/v1/messages": (messages_reply, messages_events),
}


def as_event(event: dict | str) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def streaming(events: list[dict | str | asyncio.Event]) -> Handler:
    """It pauses at an `asyncio.Event` until that is set."""

    async def handle(request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in events:
            await (event.wait() if isinstance(event, asyncio.Event) else response.write(as_event(event)))
        return response

    return handle


class ScriptedProvider:
    """Each request uses up a step of `script`: a reply's parts, a whole body, a response or a handler."""

    def __init__(self) -> None:
        self.script: list[Parts | dict | web.Response | Handler] = []
        self.asked: list[Asked] = []

    async def __aenter__(self) -> Self:
        application = web.Application(client_max_size=1 << 27)
        application.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @property
    def last(self) -> dict:
        return json.loads(self.asked[-1].body)

    def has_read(self, text: str) -> bool:
        return any(text.encode() in one.body for one in self.asked)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        body = await request.read()
        self.asked.append(Asked(request.method, request.raw_path, dict(request.headers), body))
        if not self.script and request.path not in FORMS:
            raise web.HTTPNotFound
        step = self.script.pop(0) if self.script else ["Done."]
        if isinstance(step, web.Response):
            return step
        if isinstance(step, dict):
            return web.json_response(step)
        if not isinstance(step, list):
            return await step(request)
        whole, events = FORMS[request.path]
        if json.loads(body).get("stream"):
            return await streaming([*events(step)])(request)
        return web.json_response(whole(step))
