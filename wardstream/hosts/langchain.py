"""LangChain and LangGraph: classify what the user says, gate each tool call, and screen what it returns."""

import dataclasses
import functools
import math
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from itertools import takewhile
from typing import Any, TypeVar

from wardstream.client import AsyncClient, Client, GateVerdict, WardstreamError
from wardstream.client.guarding import (
    UNTIL_IT_EXPIRES,
    GuardedCall,
    default_client,
    failure_of,
    is_in_tool,
    run_step,
    running_tool,
    session_fields,
)
from wardstream.client.long_results import as_free_text
from wardstream.client.plain_values import arguments_of, text_of
from wardstream.distributions import install_command
from wardstream.topics.encoding import Json
from wardstream.topics.requests import TOOL_RESULT, UNSTATED

try:
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage, convert_to_messages
    from langchain_core.runnables import RunnableLambda, ensure_config
    from langgraph.errors import GraphBubbleUp
    from langgraph.prebuilt import ToolNode
    from langgraph.prebuilt.tool_node import ToolCallRequest
    from langgraph.types import Command
except ImportError as error:
    raise ImportError(f"this needs LangChain: {install_command('langchain')}") from error

Result = TypeVar("Result")
ToolOutput = ToolMessage | Command[Any]

_MEDIA = ("image", "image_url", "audio", "input_audio", "video", "file")


class WardstreamMiddleware(AgentMiddleware):
    """For `create_agent(middleware=[...])`; a graph of your own uses `message_node` and `tool_node`.

    The session is `session_id`, else the run's `thread_id`. `channel_type` and `source_id` name who is
    talking to the agent: by default its owner, unless only strangers have spoken in the session. An enclosing
    `wardstream.session` block overrides them all.
    `wait` bounds the seconds spent waiting for an approval, and `on_prompt` hears of one first.
    """

    def __init__(
        self,
        client: Client | AsyncClient | None = None,
        *,
        session_id: str | None = None,
        channel_type: str | None = None,
        source_id: str | None = None,
        agent_id: str | None = None,
        workspace: str | None = None,
        cwd: str | None = None,
        wait: float = UNTIL_IT_EXPIRES,
        on_prompt: Callable[[GateVerdict], object] | None = None,
    ) -> None:
        super().__init__()
        self._client, self._wait, self._on_prompt = client, wait, on_prompt
        self._speaker = {"session_id": session_id, "channel_type": channel_type, "source_id": source_id}
        self._place = {"agent_id": agent_id, "workspace": workspace, "cwd": cwd}

    def message_node(self) -> RunnableLambda[Any, Json | None]:
        """A node to put between START and the model."""
        return RunnableLambda(self._screen_input, self._ascreen_input, name="wardstream")

    def tool_node(self, tools: Sequence[Any], **options: Any) -> ToolNode:
        """A `ToolNode` whose every call is guarded."""
        return ToolNode(
            tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call, **options
        )

    # Not before each model call: other middleware writes summaries of tool results as human messages.
    def before_agent(self, state: Any, runtime: Any) -> Json | None:
        return self._screen_input(state)

    async def abefore_agent(self, state: Any, runtime: Any) -> Json | None:
        return await self._ascreen_input(state)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolOutput]
    ) -> ToolOutput:
        call = self._call_of(request)
        if refusal := self._run(functools.partial(_refusal, call)):
            return refusal
        try:
            with running_tool():
                output = handler(request)
        except GraphBubbleUp:
            raise
        except Exception as error:
            if notice := self._run(functools.partial(_withholding, call, error)):
                return notice
            raise
        return self._run(functools.partial(_withholding, call, output)) or output

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolOutput]]
    ) -> ToolOutput:
        call, run = self._call_of(request), functools.partial(run_step, self._client)
        if refusal := await run(functools.partial(_refusal, call)):
            return refusal
        try:
            with running_tool():
                output = await handler(request)
        except GraphBubbleUp:
            raise
        except Exception as error:
            if notice := await run(functools.partial(_withholding, call, error)):
                return notice
            raise
        return await run(functools.partial(_withholding, call, output)) or output

    def _screen_input(self, state: Any) -> Json | None:
        return self._run(functools.partial(_without_blocked, state, self._fields(), is_in_tool()))

    async def _ascreen_input(self, state: Any) -> Json | None:
        return await run_step(
            self._client, functools.partial(_without_blocked, state, self._fields(), is_in_tool())
        )

    def _run(self, work: Callable[[AsyncClient], Coroutine[Any, Any, Result]]) -> Result:
        if isinstance(self._client, AsyncClient):
            raise TypeError("a run that is not async needs a Client, not an AsyncClient")
        return (self._client or default_client()).submit(work).result()

    def _fields(self) -> Json:
        fields: Json = self._speaker | self._place | session_fields()
        if fields["session_id"] is None:
            thread = ensure_config().get("configurable", {}).get("thread_id")
            if thread is None:
                raise WardstreamError(
                    "a guarded run needs a session: give it a thread_id, or use `with wardstream.session(ID):`"
                )
            fields["session_id"] = str(thread)
        return fields

    def _call_of(self, request: ToolCallRequest) -> GuardedCall:
        asked = request.tool_call
        fields = self._fields() | {"tool": asked["name"]}
        fields.pop("call_id", None)
        call = GuardedCall(lambda: arguments_of(asked["args"].items()), fields, self._wait, self._on_prompt)
        return call if asked["id"] is None else dataclasses.replace(call, call_id=asked["id"])


async def _without_blocked(state: Any, fields: Json, is_delegated: bool, client: AsyncClient) -> Json | None:
    """A state update that puts a notice in the place of each new message that is blocked."""
    if is_delegated:
        # A model wrote it, so it vouches for nothing. Scanning it would only find that it gives orders.
        ids: Json = {name: fields[name] for name in ("session_id", "agent_id")}
        await client.classify("", channel_type=TOOL_RESULT, **ids)
        return None
    messages = convert_to_messages(state["messages"] if isinstance(state, dict) else state.messages)
    newest_first = takewhile(lambda message: isinstance(message, HumanMessage), reversed(messages))
    sender = {name: fields[name] for name in ("session_id", "channel_type", "source_id", "agent_id")}
    if sender["channel_type"] is None:
        sender["channel_type"] = UNSTATED
    notices = []
    for message in reversed(list(newest_first)):
        if (await client.classify(_text_in(message), **sender)).decision == "block":
            if message.id is None:
                raise WardstreamError(
                    "a message is blocked, and only `add_messages` state lets it be replaced"
                )
            # No reason: the model's reply goes to the sender, who should learn nothing of the detector.
            notices.append(HumanMessage("[This message was withheld.]", id=message.id))
    return {"messages": notices} if notices else None


async def _refusal(call: GuardedCall, client: AsyncClient) -> ToolMessage | None:
    try:
        await call.admit(client)
    except WardstreamError as error:
        return _notice(call, f"wardstream stopped this call: {error}")
    return None


async def _withholding(call: GuardedCall, output: object, client: AsyncClient) -> ToolMessage | None:
    try:
        await call.screen_texts(client, lambda: _texts_of(output, call))
    except WardstreamError as error:
        return _notice(call, f"The tool ran, but wardstream withheld its result: {error}")
    return None


def _notice(call: GuardedCall, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call.call_id, name=call.fields["tool"], status="error")


def _texts_of(output: object, call: GuardedCall) -> list[str]:
    """What the model would read. A failure goes as `error`, which vouches for nothing."""
    if isinstance(output, Exception):
        return [text_of(failure_of(output))]
    messages = list(_messages_in(output, call.call_id))
    text = "\n".join(text_of(said) for message in messages for said in _said_in(message))
    if any(isinstance(message, ToolMessage) and message.status == "error" for message in messages):
        text = text_of({"error": text})
    if not (attached := [rest for message in messages for rest in _attached_to(message)]):
        return [text]
    # Apart, so that a result in JSON still vouches when an image comes with it.
    return [text] * bool(text) + [as_free_text("Attachments", text_of(attached))]


def _messages_in(output: object, call_id: str) -> Iterator[BaseMessage]:
    if isinstance(output, BaseMessage):
        yield output
    elif isinstance(output, list):
        for part in output:
            yield from _messages_in(part, call_id)
    elif isinstance(output, Command):
        for message in _messages_of_update(output.update):
            # A hand-off repeats the history, whose messages have ids and were judged when they came.
            if message.id is None or getattr(message, "tool_call_id", None) == call_id:
                yield message


def _messages_of_update(update: Any) -> Iterator[BaseMessage]:
    """Under any key, since a graph may name its history as it likes."""
    by_key = update if isinstance(update, dict) else getattr(update, "__dict__", {"messages": update or []})
    for key, value in by_key.items():
        values = value if isinstance(value, list) else [value]
        if key == "messages":
            values = convert_to_messages(values)
        yield from (message for message in values if isinstance(message, BaseMessage))


def _text_in(message: BaseMessage) -> str:
    """Of a user's message. Text inside its attachments is left there, or it would count as the owner's words."""
    return "\n".join(text_of(said, shortest_binary=math.inf) for said in _said_in(message))


def _said_in(message: BaseMessage) -> Iterator[object]:
    for block in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(block, str):
            yield block
        elif "text" in block or block.get("type") not in _MEDIA:
            yield block.get("text", block)


def _attached_to(message: BaseMessage) -> Iterator[Json]:
    """All that `_said_in` leaves out. Some providers give a model such blocks as text, whatever their type."""
    for block in message.content if isinstance(message.content, list) else ():
        if isinstance(block, dict) and ("text" in block or block.get("type") in _MEDIA):
            rest = {name: value for name, value in block.items() if name != "text"}
            if rest not in ({}, {"type": "text"}):
                yield rest
