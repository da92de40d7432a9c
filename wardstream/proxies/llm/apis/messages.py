"""Anthropic's Messages."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from wardstream.proxies.llm.apis.base import Api, Call, Judge, Refused, broken_off, qualified
from wardstream.proxies.llm.shapes import index_at, malformed, object_at, objects_at, parse_body, text_at
from wardstream.proxies.llm.sse import Event
from wardstream.proxies.llm.turns import Turn
from wardstream.topics.encoding import Json, to_json

_RUN_BY_THE_CLIENT = re.compile(r"(bash|text_editor|memory|wait|computer|(computer|browser)_toolset)_\d{8}")
# It searches the request's own tools, and reaches nothing else.
_HARMLESS = "tool_search_tool_"
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 413: "request_too_large"}


class Messages(Api):
    keep_alive = Event.named({"type": "ping"})

    def read(self, request: Json) -> Turn:
        turn = Turn(
            instructions=[request.get("system")], end_user=object_at(request, "metadata").get("user_id")
        )
        turn.continues = text_at(object_at(request, "thread"), "previous_message_id") or None
        turn.has_only_news = turn.continues is not None
        for tool in objects_at(request, "tools"):
            _add_tool(turn, tool)
        if request.get("mcp_servers"):
            turn.provider_tools.append("mcp_toolset")
        for message in objects_at(request, "messages"):
            blocks = [] if isinstance(message.get("content"), str) else objects_at(message, "content")
            for block in blocks:
                kind = block.get("type")
                if kind == "tool_use":
                    turn.tools_by_call[text_at(block, "id")] = _name_of(block)
                elif kind == "tool_result":
                    is_error = bool(block.get("is_error")) or block.get("status") == "failed"
                    turn.add_result(block, "content", text_at(block, "tool_use_id"), is_error=is_error)
                elif kind == "tool_addition" and (tool := object_at(object_at(block, "tool"), "definition")):
                    _add_tool(turn, tool)
            if message.get("role") == "assistant":
                turn.steps += 1
            elif message.get("role") != "system":
                turn.add_message(message, "content", without="tool_result")
        return turn

    def mend(self, request: Json, refused: Sequence[Refused]) -> bool:
        if refused:
            results = [
                {"type": "tool_result", "tool_use_id": call.id, "content": call.notice, "is_error": True}
                for call in refused
            ]
            request["messages"] = [{"role": "user", "content": results}, *objects_at(request, "messages")]
        return bool(refused)

    def answers_in(self, reply: Json) -> list[tuple[Json, str]]:
        return [(block, "text") for block in objects_at(reply, "content") if block.get("type") == "text"]

    async def judge_reply(self, request: Json, reply: Json, judge: Judge) -> bool:
        if request.get("thread"):
            judge.note_stored(text_at(reply, "id"))
        blocks = objects_at(reply, "content")
        calls = [_call_of(block, object_at(block, "input")) for block in blocks if _is_call(block)]
        if not any(notices := await judge.notices(calls)):
            return False
        unused, content = iter(notices), []
        for are_calls, run in groupby(blocks, _is_call):
            judged = [(block, next(unused) if are_calls else None) for block in run]
            content += [{"type": "text", "text": notice} for _, notice in judged if notice]
            content += [block for block, notice in judged if not notice]
        reply["content"] = content
        if all(notices) and reply.get("stop_reason") == "tool_use":
            reply["stop_reason"] = "end_turn"
        return True

    async def judge_stream(
        self, request: Json, events: AsyncIterator[Event], judge: Judge
    ) -> AsyncIterator[Event]:
        stream = _Stream(judge)
        async for event in events:
            value = {} if event.data is None else parse_body(event.data)
            kind = value.get("type")
            if kind == "error":
                yield event
                return
            for name in ("content_block", "delta"):
                judge.note_streamed(index_at(value, "index"), text_at(object_at(value, name), "text"))
            if isinstance(message := value.get("message"), dict):
                for place, (block, key) in enumerate(self.answers_in(message)):
                    judge.note_streamed(place, text_at(block, key))
                # A call that a program at the provider has made comes whole, in `message_start`.
                yield event.carrying(value) if await self.judge_reply(request, message, judge) else event
                stream.has_passed_a_call = any(map(_is_call, objects_at(message, "content")))
            else:
                for passing in await stream.take(event, value):
                    yield passing
        if stream.held:
            raise broken_off()

    def error(self, status: int, code: str, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def error_event(self, status: int, code: str, message: str) -> Event:
        return Event.named(self.error(status, code, message))


@dataclass
class _HeldBlock:
    start: Json
    pieces: list[str] = field(default_factory=list)
    is_finished: bool = False

    def call(self) -> Call:
        block = self.start["content_block"]
        return _call_of(
            block, ("".join(self.pieces) or object_at(block, "input")) if self.is_finished else None
        )

    def events(self, index: int, notice: str | None) -> Iterator[Event]:
        if notice:
            start = {"type": "content_block_start", "content_block": {"type": "text", "text": ""}}
            delta = {"type": "text_delta", "text": notice}
        else:
            block = self.start["content_block"]
            start = self.start | {"content_block": block | {"input": {}}}
            written = "".join(self.pieces) or to_json(object_at(block, "input")).decode()
            delta = {"type": "input_json_delta", "partial_json": written}
        for value in (start, {"type": "content_block_delta", "delta": delta}, {"type": "content_block_stop"}):
            yield Event.named(value | {"index": index})


class _Stream:
    """Calls that follow each other are judged together, when the next block or the message's end comes."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.held: dict[int, _HeldBlock] = {}
        self.has_passed_a_call = False
        self._open_to_input: set[int] = set()
        self._released: set[int] = set()
        self._behind: list[Event] = []

    async def take(self, event: Event, value: Json) -> list[Event]:
        kind, index = value.get("type"), index_at(value, "index")
        if kind in ("message_delta", "message_stop"):
            released = await self._release()
            delta = object_at(value, "delta")
            if delta.get("stop_reason") == "tool_use" and not self.has_passed_a_call:
                event = event.carrying(value | {"delta": delta | {"stop_reason": "end_turn"}})
            return [*released, event]
        if "content_block" in value:
            return await self._start(event, value, index)
        if kind not in ("content_block_delta", "content_block_stop") and "delta" not in value:
            return [event]
        if (block := self.held.get(index)) is not None:
            block.pieces.append(text_at(object_at(value, "delta"), "partial_json"))
            block.is_finished = kind == "content_block_stop"
            return []
        if "partial_json" in object_at(value, "delta") and index not in self._open_to_input:
            raise malformed("arguments come for no tool call that is under way")
        if self._behind:
            self._behind.append(event)
            return []
        return [event]

    async def _start(self, event: Event, value: Json, index: int) -> list[Event]:
        if index in self.held or index in self._released or index in self._open_to_input:
            raise malformed("two blocks have the same `index`")
        if _is_call(block := object_at(value, "content_block")):
            self.held[index] = _HeldBlock(value | {"type": "content_block_start"})
            return []
        if "input" in block:  # The provider's own tools.
            self._open_to_input.add(index)
        if all(held.is_finished for held in self.held.values()):
            return [*await self._release(), event]
        self._behind.append(event)
        return []

    async def _release(self) -> list[Event]:
        """The notices take the first places, since the provider wants calls last when it gets them back."""
        notices = await self._judge.notices([block.call() for block in self.held.values()])
        self.has_passed_a_call = self.has_passed_a_call or not all(notices)
        judged = sorted(zip(self.held.values(), notices, strict=True), key=lambda pair: pair[1] is None)
        placed = zip(self.held, judged, strict=True)
        events = [event for index, (block, notice) in placed for event in block.events(index, notice)]
        events += self._behind
        self._released.update(self.held)
        self.held, self._behind = {}, []
        return events


def _add_tool(turn: Turn, tool: Json) -> None:
    kind = text_at(tool, "type") or "custom"
    if kind == "custom" or (_RUN_BY_THE_CLIENT.fullmatch(kind) and "name" in tool):
        turn.add_tool(text_at(tool, "name"), tool, tool.get("input_schema"))
    elif not (_RUN_BY_THE_CLIENT.fullmatch(kind) or kind.startswith(_HARMLESS)):
        turn.provider_tools.append(kind)


def _is_call(block: Json) -> bool:
    return block.get("type") == "tool_use"


def _name_of(block: Json) -> str:
    return qualified(text_at(block, "toolset_name"), text_at(block, "name"))


def _call_of(block: Json, arguments: Json | str | None) -> Call:
    return Call("tool_use", text_at(block, "id"), _name_of(block), arguments)
