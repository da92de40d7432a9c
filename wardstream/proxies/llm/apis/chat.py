"""OpenAI's Chat Completions."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from wardstream.proxies.llm.apis.base import TEXT_INPUT, Api, Call, Judge, broken_off
from wardstream.proxies.llm.shapes import index_at, malformed, object_at, objects_at, parse_body, text_at
from wardstream.proxies.llm.sse import Event
from wardstream.proxies.llm.turns import Turn
from wardstream.topics.encoding import Json, to_json

_CALL_FIELDS = ("tool_calls", "function_call")


class Chat(Api):
    def read(self, request: Json) -> Turn:
        turn = Turn(end_user=[request.get("user"), request.get("safety_identifier")])
        legacy = [{"function": function} for function in objects_at(request, "functions")]
        for tool in [*objects_at(request, "tools"), *legacy]:
            kind = text_at(tool, "type") or "function"
            if kind in ("function", "custom"):
                given = object_at(tool, kind)
                schema = TEXT_INPUT if kind == "custom" else given.get("parameters")
                turn.add_tool(text_at(given, "name"), given, schema)
            else:
                turn.provider_tools.append(kind)
        if request.get("web_search_options") is not None:
            turn.provider_tools.append("web_search")
        for message in objects_at(request, "messages"):
            role = message.get("role")
            if role == "assistant":
                turn.steps += 1
                for call in objects_at(message, "tool_calls"):  # Names alone: every turn repeats them all.
                    given = object_at(call, "custom" if call.get("custom") else "function")
                    turn.tools_by_call[text_at(call, "id")] = text_at(given, "name")
            elif role in ("system", "developer"):
                turn.instructions.append(message.get("content"))
            elif role == "user":
                turn.add_message(message, "content")
            else:
                turn.add_result(
                    message, "content", text_at(message, "tool_call_id"), tool=text_at(message, "name")
                )
        return turn

    def answers_in(self, reply: Json) -> list[tuple[Json, str]]:
        messages = (object_at(choice, "message") for choice in objects_at(reply, "choices"))
        return [place for message in messages for place in _texts_in(message)]

    async def judge_reply(self, request: Json, reply: Json, judge: Judge) -> bool:
        choices = objects_at(reply, "choices")
        messages = [object_at(choice, "message") for choice in choices]
        all_notices = await _take_out_refused(messages, judge)
        for choice, message, notices in zip(choices, messages, all_notices, strict=True):
            if notices:
                content = message.get("content")
                if isinstance(content, list):
                    content.append({"type": "text", "text": notices})
                else:
                    message["content"] = f"{content}\n\n{notices}" if content else notices
                _end_as_text(choice, message)
        return any(all_notices)

    async def judge_stream(
        self, request: Json, events: AsyncIterator[Event], judge: Judge
    ) -> AsyncIterator[Event]:
        stream = _Stream(judge)
        async for event in events:
            if event.data is None:
                yield event
            elif event.data.strip() == b"[DONE]":
                for last in [*await stream.ending(), event]:
                    yield last
                return
            elif (chunk := parse_body(event.data)).get("error") and not chunk.get("choices"):
                yield event
                return
            elif (passing := stream.without_calls(event, chunk)) is not None:
                yield passing
        if any(draft.has_calls and draft.ending is None for draft in stream.drafts.values()):
            raise broken_off()
        for last in await stream.ending():
            yield last


@dataclass
class _Draft:
    """One choice's calls so far. Servers divide them in many ways, so the client gets each in one piece."""

    calls: list[Json] = field(default_factory=list)
    by_index: dict[int, Json] = field(default_factory=dict)
    legacy: Json = field(default_factory=dict)
    has_text: bool = False
    ending: Json | None = None

    @property
    def has_calls(self) -> bool:
        return bool(self.calls or self.legacy)

    def take_calls(self, delta: Json) -> bool:
        self.has_text = self.has_text or bool(delta.get("content"))
        if not any(map(delta.get, _CALL_FIELDS)):
            return False
        for piece in objects_at(delta, "tool_calls"):
            index, call_id = index_at(piece, "index"), text_at(piece, "id")
            call = self.by_index.get(index)
            if call is None or (call_id and call.get("id") not in (None, call_id)):
                call = self.by_index[index] = {}
                self.calls.append(call)
            _extend(call, piece)
        _extend(self.legacy, object_at(delta, "function_call"))
        for name in _CALL_FIELDS:
            delta.pop(name, None)
        return True

    def message(self) -> Json:
        fields = {"tool_calls": [*map(_joined, self.calls)], "function_call": _joined(self.legacy)}
        return {name: value for name, value in fields.items() if value}


class _Stream:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.drafts: dict[int, _Draft] = {}
        self._envelope: Json = {}
        self._totals: list[Event] = []

    def without_calls(self, event: Event, chunk: Json) -> Event | None:
        """What may go on at once. The end of a choice with calls, and the usage after it, have to wait."""
        if not (choices := objects_at(chunk, "choices")):
            if not any(draft.ending for draft in self.drafts.values()):
                return event
            self._totals.append(event)
            return None
        has_changed, usage = False, chunk.get("usage")
        for choice in choices:
            if _calls_in(object_at(choice, "message")):
                raise malformed("a chunk has a tool call outside its `delta`")
            index, delta = index_at(choice, "index"), object_at(choice, "delta")
            for holder, key in _texts_in(delta):
                self._judge.note_streamed((index, key), text_at(holder, key))
            draft = self.drafts.setdefault(index, _Draft())
            if draft.take_calls(delta):
                has_changed, self._envelope = True, {**chunk, "usage": None}
            if draft.has_calls and choice.get("finish_reason"):
                draft.ending = chunk | {"choices": [choice | {"delta": {}, "logprobs": None}]}
                has_changed, choice["finish_reason"], usage = True, None, None
        if not has_changed:
            return event
        return event.carrying(chunk if usage == chunk.get("usage") else chunk | {"usage": None})

    async def ending(self) -> list[Event]:
        drafts = {index: draft for index, draft in self.drafts.items() if draft.has_calls}
        messages = [draft.message() for draft in drafts.values()]
        all_notices = await _take_out_refused(messages, self._judge)
        chunks = []
        for (index, draft), message, notices in zip(drafts.items(), messages, all_notices, strict=True):
            deltas: list[Json] = [{"content": "\n\n" * draft.has_text + notices}] if notices else []
            for place, call in enumerate(message.get("tool_calls", ())):
                deltas.append({"tool_calls": [call | {"index": place}]})
            if "function_call" in message:
                deltas.append({"function_call": message["function_call"]})
            for delta in deltas:
                choice = {"index": index, "delta": delta, "finish_reason": None}
                chunks.append(self._envelope | {"choices": [choice]})
            if draft.ending:
                _end_as_text(draft.ending["choices"][0], message)
                chunks.append(draft.ending)
        return [*(Event(to_json(chunk)) for chunk in chunks), *self._totals]


class _Pieces(list[str]):
    """A long text that is still arriving."""


def _extend(whole: Json, piece: Json) -> None:
    for name, value in piece.items():
        if name in ("function", "custom") and value is not None:
            _extend(whole.setdefault(name, {}), object_at(piece, name))
        elif name in ("arguments", "input"):
            whole.setdefault(name, _Pieces()).append(text_at(piece, name))
        elif name == "name" and value != whole.get(name):  # Some servers repeat it in each piece.
            whole[name] = whole.get(name, "") + text_at(piece, name)
        elif value not in (None, ""):
            whole[name] = value


def _joined(whole: Json) -> Json:
    texts = {name: "".join(value) for name, value in whole.items() if isinstance(value, _Pieces)}
    return whole | texts | {name: _joined(whole[name]) for name in ("function", "custom") if name in whole}


def _texts_in(message: Json) -> list[tuple[Json, str]]:
    if isinstance(message.get("content"), list):
        return [*((part, "text") for part in objects_at(message, "content")), (message, "refusal")]
    return [(message, "content"), (message, "refusal")]


def _calls_in(message: Json) -> list[Call]:
    legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
    return [_call_of(given) for given in [*objects_at(message, "tool_calls"), *legacy]]


def _call_of(given: Json) -> Call:
    function, custom = object_at(given, "function"), object_at(given, "custom")
    call_id = text_at(given, "id")
    if function and custom:
        raise malformed("a tool call has both `function` and `custom`")
    if custom:
        return Call("custom", call_id, text_at(custom, "name"), {"input": text_at(custom, "input")})
    is_parsed = isinstance(function.get("arguments"), dict)
    arguments = function["arguments"] if is_parsed else text_at(function, "arguments")
    return Call("function", call_id, text_at(function, "name"), arguments)


async def _take_out_refused(messages: Sequence[Json], judge: Judge) -> list[str]:
    """Returns each message's notices as one text."""
    calls = [_calls_in(message) for message in messages]
    notices = iter(await judge.notices([call for some in calls for call in some]))
    texts = []
    for message, some in zip(messages, calls, strict=True):
        own = list(islice(notices, len(some)))
        if any(own):
            given = zip(objects_at(message, "tool_calls"), own, strict=False)
            message["tool_calls"] = [call for call, notice in given if notice is None]
            if not message["tool_calls"]:
                del message["tool_calls"]
            if own[-1]:
                message.pop("function_call", None)
        texts.append("\n\n".join(filter(None, own)))
    return texts


def _end_as_text(choice: Json, message: Json) -> None:
    if choice.get("finish_reason") in _CALL_FIELDS and not any(map(message.get, _CALL_FIELDS)):
        choice["finish_reason"] = "stop"
