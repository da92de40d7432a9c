"""OpenAI's Responses."""

from collections.abc import AsyncIterator, Sequence

from wardstream.proxies.llm.apis.base import TEXT_INPUT, Api, Call, Judge, Refused, broken_off, qualified
from wardstream.proxies.llm.apis.response_items import (
    STREAMED,
    answer_to,
    call_of,
    events_of,
    is_call,
    is_notice,
    notice_item,
)
from wardstream.proxies.llm.shapes import index_at, malformed, object_at, objects_at, parse_body, text_at
from wardstream.proxies.llm.sse import Event
from wardstream.proxies.llm.turns import Turn
from wardstream.topics.encoding import Json

_RUN_BY_THE_CLIENT = {
    "local_shell": "local_shell",
    "shell": "shell",
    "apply_patch": "apply_patch",
    "computer": "computer",
    "computer_use_preview": "computer",
    "tool_search": "tool_search",  # At the provider, it only searches the request's own tools.
    "clock": "clock",
}
_ARGUMENTS = tuple(prefix for prefix, _ in STREAMED.values())
_TEXT_DELTAS = ("response.output_text.delta", "response.refusal.delta")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Api):
    text_type = "input_text"

    def read(self, request: Json) -> Turn:
        if request.get("background"):
            raise malformed("`background` is refused, since the reply would be fetched with no verdict")
        turn = Turn(
            instructions=[request.get("instructions")],
            end_user=[request.get("user"), request.get("safety_identifier")],
        )
        conversation = _conversation_of(request)
        turn.continues = conversation or text_at(request, "previous_response_id") or None
        turn.has_only_news = turn.continues is not None
        turn.has_unread_history = bool(conversation)  # Others can add to it.
        _add_tools(turn, objects_at(request, "tools"))
        if request.get("prompt"):  # A stored one can bring tools.
            turn.provider_tools.append("prompt")
        if isinstance(request.get("input"), str):
            turn.add_message(request, "input")
        else:
            for item in objects_at(request, "input"):
                _add_item(turn, item)
        return turn

    def mend(self, request: Json, refused: Sequence[Refused]) -> bool:
        given = request.get("input") or []
        items: list[Json] = [{"role": "user", "content": given}] if isinstance(given, str) else given
        if not refused and not any(map(is_notice, items)):
            return False
        mended = [answer for call in refused if (answer := answer_to(call))]
        for item, following in zip(items, [*items[1:], {}], strict=False):
            if not is_notice(item):
                mended.append(item)
                continue
            # The provider knows no item of that id, and wants reasoning followed by the item that it led to.
            if mended and mended[-1].get("type") == "reasoning" and not is_call(following):
                mended.pop()
            if "content" in item:
                mended.append({name: value for name, value in item.items() if name != "id"})
        request["input"] = mended
        return True

    def answers_in(self, reply: Json) -> list[tuple[Json, str]]:
        # A compacted history repeats the user's messages.
        said = (item for item in objects_at(reply, "output") if item.get("role") == "assistant")
        parts = [part for item in said for part in objects_at(item, "content")]
        return [*((part, key) for part in parts for key in ("text", "refusal")), (reply, "output_text")]

    async def judge_reply(self, request: Json, reply: Json, judge: Judge) -> bool:
        _note_stored(request, reply, judge)
        output = objects_at(reply, "output")
        places = [place for place, item in enumerate(output) if is_call(item)]
        notices = await judge.notices([call_of(output[place]) for place in places])
        for place, notice in zip(places, notices, strict=True):
            if notice:
                output[place] = notice_item(notice)
        return any(notices)

    async def judge_stream(
        self, request: Json, events: AsyncIterator[Event], judge: Judge
    ) -> AsyncIterator[Event]:
        stream = _Stream(judge)
        async for event in events:
            value = {} if event.data is None else parse_body(event.data)
            if value.get("type") == "error":
                yield event
                return
            if value.get("type") in _TEXT_DELTAS:
                place = (index_at(value, "output_index"), index_at(value, "content_index"))
                judge.note_streamed(place, text_at(value, "delta"))
            if response := object_at(value, "response"):
                _note_stored(request, response, judge)
            for passing in await stream.take(event, value):
                yield passing
        if stream.held:
            raise broken_off()

    def error_event(self, status: int, code: str, message: str) -> Event:
        """With `error` too, which is what makes the official client raise."""
        fields = {"type": "error", "code": code, "message": message, "param": None, "sequence_number": 0}
        return Event.named(fields | self.error(status, code, message))


class _Stream:
    """Calls that follow each other are judged together, when the next item or the response's end comes."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.held: dict[int, Json | None] = {}
        """By `output_index`: the event that finished the call."""
        self._begun: dict[int, Json] = {}
        self._behind: list[tuple[Event, Json]] = []
        self._decided: list[tuple[Call, Json | None]] = []
        self._open: set[int] = set()
        self._number: int | None = None

    async def take(self, event: Event, value: Json) -> list[Event]:
        kind, index, item = text_at(value, "type"), index_at(value, "output_index"), object_at(value, "item")
        if kind in _ENDINGS:
            return await self._end(event, value)
        if is_call(item):
            if index in self._open or (index in self._begun and index not in self.held):
                raise malformed("two items have the same `output_index`")
            self._begun[index] = item
            self.held[index] = value if kind == "response.output_item.done" else None
            return []
        if kind.startswith(_ARGUMENTS):
            if index not in self._begun:
                raise malformed("arguments come for no tool call that is under way")
            return []
        if "output_index" not in value:
            if any(map(is_call, output := objects_at(object_at(value, "response"), "output"))):
                value["response"]["output"] = [one for one in output if not is_call(one)]
                event = event.carrying(value)
            return [self._numbered(event, value)]
        if index in self._begun:
            return []
        if item:
            self._open.add(index)
        if item and all(self.held.values()):
            return [*await self._release(), self._numbered(event, value)]
        if self.held and (item or self._behind):
            self._behind.append((event, value))
            return []
        return [self._numbered(event, value)]

    async def _end(self, event: Event, value: Json) -> list[Event]:
        """The response repeats each call. One that differs from what was judged is judged by itself."""
        output = objects_at(object_at(value, "response"), "output")
        for index, finished in self.held.items():
            if finished is None and 0 <= index < len(output) and is_call(output[index]):
                self.held[index] = {"item": output[index]}
        released = await self._release()
        has_changed = False
        for place, item in enumerate(output):
            if is_call(item) and (stand_in := await self._stand_in_for(call_of(item))):
                output[place], has_changed = stand_in, True
        return [*released, self._numbered(event.carrying(value) if has_changed else event, value)]

    async def _stand_in_for(self, call: Call) -> Json | None:
        for place, (judged, _) in enumerate(self._decided):
            if judged == call:
                return self._decided.pop(place)[1]
        (notice,) = await self._judge.notices([call])
        return notice_item(notice) if notice else None

    async def _release(self) -> list[Event]:
        calls = [
            call_of(finished["item"] if finished else self._begun[index] | {"status": "incomplete"})
            for index, finished in self.held.items()
        ]
        notices = await self._judge.notices(calls)
        events = []
        for (index, finished), call, notice in zip(self.held.items(), calls, notices, strict=True):
            stand_in = notice_item(notice) if notice else None
            self._decided.append((call, stand_in))
            for value in events_of({"item": stand_in} if stand_in else finished or {}):
                value |= {"output_index": index, "sequence_number": -1}
                events.append(self._numbered(Event.named(value), value))
        events += [self._numbered(event, value) for event, value in self._behind]
        self.held, self._behind = {}, []
        return events

    def _numbered(self, event: Event, value: Json) -> Event:
        """With no gap where events were held back or added."""
        if "sequence_number" not in value:
            return event
        given = index_at(value, "sequence_number")
        self._number = given if not self._begun else 0 if self._number is None else self._number + 1
        return event if given == self._number else event.carrying(value | {"sequence_number": self._number})


def _conversation_of(request: Json) -> str:
    given = request.get("conversation")
    return given if isinstance(given, str) else text_at(object_at(request, "conversation"), "id")


def _note_stored(request: Json, response: Json, judge: Judge) -> None:
    summaries = [item for item in objects_at(response, "output") if item.get("type") == "compaction"]
    for stored_as in (_conversation_of(request), *(text_at(one, "id") for one in (response, *summaries))):
        judge.note_stored(stored_as)


def _add_tools(turn: Turn, tools: Sequence[Json], group: Json | None = None) -> None:
    for tool in tools:
        kind = text_at(tool, "type")
        if kind in ("function", "custom"):
            name = qualified(text_at(group or {}, "name"), text_at(tool, "name"))
            turn.add_tool(name, tool, TEXT_INPUT if kind == "custom" else tool.get("parameters"))
        elif kind == "namespace" and group is None:
            _add_tools(turn, objects_at(tool, "tools"), tool)
        elif kind in _RUN_BY_THE_CLIENT and object_at(tool, "environment").get("type") in (None, "local"):
            turn.add_tool(_RUN_BY_THE_CLIENT[kind], tool)
        elif tool.get("execution") != "client":
            turn.provider_tools.append(kind)


def _add_item(turn: Turn, item: Json) -> None:
    role, kind = item.get("role"), text_at(item, "type")
    if isinstance(update := item.get("tools"), dict):
        entries = [*objects_at(update, "add"), *objects_at(update, "replace")]
        _add_tools(turn, [object_at(entry, "definition") for entry in entries if "reference" not in entry])
    elif kind != "mcp_list_tools":
        _add_tools(turn, objects_at(item, "tools"))
    if role in ("system", "developer"):
        turn.instructions.append(item.get("content"))
    elif role == "user":
        turn.add_message(item, "content")
    elif kind.endswith("_output") or kind == "mcp_call":
        call_id = text_at(item, "call_id") or text_at(item, "id")
        turn.add_result(item, "output", call_id, is_error=item.get("status") == "failed")
    elif role not in (None, "assistant"):
        turn.add_result(item, "content", "")
    elif kind not in ("additional_tools", "configuration_update"):
        turn.steps += 1
        if is_call(item):
            call = call_of(item)
            turn.tools_by_call[call.id] = call.tool
        elif kind == "compaction":
            turn.continues = turn.continues if turn.has_only_news else text_at(item, "id") or turn.continues
            turn.has_unread_history = True
        elif role is None and kind in ("", "item_reference"):
            turn.has_unread_history = True
